"""Models for the tests and benchmarks."""

import os
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FLOAT = TensorProto.FLOAT
MINILM = "Xenova/all-MiniLM-L6-v2"
tensor = helper.make_tensor_value_info
node = helper.make_node


def model(nodes, inputs, outputs, weights=None, opset=21, domains=()):
    initializers = [numpy_helper.from_array(np.asarray(v), name) for name, v in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(*each) for each in domains)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def unary(operator="Identity", element=FLOAT, shape=None):
    return model([node(operator, ["x"], ["y"])], [tensor("x", element, shape)], [tensor("y", element, shape)])


def double():
    """y = x + x, for rows of two floats."""
    shape = ["rows", 2]
    return model([node("Add", ["x", "x"], ["y"])], [tensor("x", FLOAT, shape)], [tensor("y", FLOAT, shape)])


def endless():
    """Counts to `x`, which takes as long as the test needs."""
    flags = [tensor(name, TensorProto.BOOL, []) for name in ("go", "on")]
    counts = [tensor(name, TensorProto.INT64, []) for name in ("i", "before", "after")]
    body = helper.make_graph(
        [node("Identity", ["go"], ["on"]), node("Identity", ["i"], ["after"])],
        "body",
        [counts[0], flags[0], counts[1]],
        [flags[1], counts[2]],
    )
    loop = node("Loop", ["x", "true", "x"], ["y"], body=body)
    return model([loop], *([tensor(name, TensorProto.INT64, [])] for name in "xy"), {"true": True})


def minilm(file="onnx/model.onnx"):
    """From the model hub, or from a copy of its repository in MINILM_DIR."""
    if folder := os.environ.get("MINILM_DIR"):
        return Path(folder, file)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(MINILM, file))


def minilm_feed(batch=2, tokens=16, seed=0):
    ids = np.random.default_rng(seed).integers(1000, 20000, (batch, tokens), dtype=np.int64)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def convnet(channels=16, layers=2, pool=False):
    """Convolutions that keep the shape of an image, as one step of an image generator does."""
    random = np.random.default_rng(0)
    nodes, weights, last = [], {}, "x"
    for layer in range(layers):
        weights[f"w{layer}"] = random.normal(0, 0.5 / channels**0.5, (channels, channels, 3, 3)).astype("f")
        nodes.append(node("Conv", [last, f"w{layer}"], [f"c{layer}"], pads=[1] * 4))
        nodes.append(node("Tanh", [f"c{layer}"], [last := f"t{layer}"]))
    nodes.append(node("GlobalAveragePool", [last], ["y"]) if pool else node("Sub", ["x", last], ["y"]))
    shape = ["batch", channels, "height", "width"]
    return model(nodes, [tensor("x", FLOAT, shape)], [tensor("y", FLOAT, None if pool else shape)], weights)


def attention(width=256, heads=4):
    """Multi-head self-attention in float16, through the fused kernels."""
    random = np.random.default_rng(0)
    weights = {f"w{name}": random.normal(0, width**-0.5, (width, width)).astype("f2") for name in "qkv"}
    nodes = [node("MatMul", ["x", f"w{name}"], [name]) for name in "qkv"]
    nodes.append(node("MultiHeadAttention", list("qkv"), ["y"], domain="com.microsoft", num_heads=heads))
    ends = ([tensor(name, TensorProto.FLOAT16, ["batch", "tokens", width])] for name in "xy")
    return model(nodes, *ends, weights, domains=[("com.microsoft", 1)])


def between_gpu_nodes(operator):
    """A node named culprit, in the middle of a graph that CUDA can otherwise run."""
    nodes = [node("Relu", ["x"], ["a"]), node(operator, ["a"], ["b"], "culprit")]
    nodes += [node("Cast", ["b"], ["c"], to=FLOAT), node("Relu", ["c"], ["y"])]
    return model(nodes, [tensor("x", FLOAT, [2, 2])], [tensor("y", FLOAT, None)])
