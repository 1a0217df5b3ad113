"""The official API. Most tests run one program on both packages, and compare what it returns."""

import gc
import inspect
import json
import re
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import ortgpu
from support import models, wheels
from support.environments import run_python
from support.models import FLOAT, node, tensor

X = np.arange(4, dtype="f").reshape(2, 2)
WEIGHTED = models.model(
    [node("Add", ["x", "w"], ["y"])], [tensor("x", FLOAT, [2, 2])], [tensor("y", FLOAT, [2, 2])], {"w": X}
)
WITHOUT_EFFECT = {
    "set_seed",
    "set_default_logger_verbosity",
    "InferenceSession.get_tuning_results",
    "InferenceSession.set_tuning_results",
    "RunOptions.only_execute_path_to_fetches",
    "SessionOptions.enable_mem_reuse",
    "SessionOptions.execution_order",
    "SparseTensor.to_cuda",
}
"""These exist, but do not count as working. docs/api.md says why."""


def both(program):
    """The result, which must be the same from both packages."""
    ours, official = program(ortgpu), program(onnxruntime)
    np.testing.assert_equal(ours, official)
    return ours


def test_at_least_95_percent_of_the_official_names_work():
    names = [name for name in dir(onnxruntime) if not name.startswith("_")]
    missing = {name for name in names if not hasattr(ortgpu, name)}
    total = len(names)
    for name in names:
        if inspect.isclass(official := getattr(onnxruntime, name)):
            members = [member for member in dir(official) if not member.startswith("_")]
            ours = getattr(ortgpu, name, object)
            present = {*dir(ours), *getattr(ours, "__members__", ()), *getattr(ours, "__annotations__", ())}
            present |= {"name", "value"} if hasattr(ours, "__members__") else set()
            missing |= {f"{name}.{member}" for member in members if member not in present}
            total += len(members)
    lacking = missing | WITHOUT_EFFECT
    print(f"{total - len(lacking)} of {total}; missing: {sorted(missing)}")
    assert len(lacking) <= 0.05 * total


def test_defaults_and_enums():
    def program(ort):
        holders = (ort.SessionOptions(), ort.RunOptions(), ort.OrtArenaCfg({}))
        fields = [(name, getattr(each, name)) for each in holders for name in dir(each) if name[0] != "_"]
        enums = [name for name in dir(onnxruntime) if hasattr(getattr(onnxruntime, name), "__members__")]
        return (
            {name: str(value) for name, value in fields if not callable(value)},
            {
                name: {key: int(value) for key, value in getattr(ort, name).__members__.items()}
                for name in enums
            },
        )

    assert both(program)[0]["graph_optimization_level"] == "GraphOptimizationLevel.ORT_ENABLE_ALL"


def test_model_metadata_and_overridable_initializers():
    model = onnx.load_from_string(WEIGHTED)
    model.graph.input.append(tensor("w", FLOAT, [2, 2]))
    model.producer_name, model.model_version = "é", 7
    onnx.helper.set_model_props(model, {"key": "value"})

    def program(ort):
        session = ort.InferenceSession(model.SerializeToString())
        meta = session.get_modelmeta()
        names = [each.name for each in session.get_overridable_initializers()]
        return (
            meta.producer_name,
            meta.version,
            meta.custom_metadata_map,
            names,
            session.run(None, {"x": X, "w": -X}),
        )

    assert both(program)[:4] == ("é", 7, {"key": "value"}, ["w"])


@pytest.mark.parametrize("way", ["file", "memory", "external", "shared"])
def test_weights_from_elsewhere(way, tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(
        onnx.load_from_string(WEIGHTED), path, save_as_external_data=True, location="w.bin", size_threshold=0
    )
    other, other_bytes = X + 1, (X + 1).tobytes()

    def program(ort):
        options, value = ort.SessionOptions(), ort.OrtValue.ortvalue_from_numpy(other)
        if way == "memory":
            options.add_external_initializers_from_files_in_memory(["w.bin"], [other_bytes], [X.nbytes])
        elif way == "external":
            options.add_external_initializers(["w"], [value])
        elif way == "shared":
            options.add_initializer("w", value)
        return ort.InferenceSession(str(path), options).run(None, {"x": X})[0].tolist()

    assert both(program) == (X * 2 + (way != "file")).tolist()


def test_a_custom_op_library_outlives_its_options(tmp_path):
    assert wheels.ortwheel("fetch", "--cuda", "none", "--headers-to", tmp_path).returncode == 0
    source = wheels.ROOT / "tests/support/custom_op.c"
    subprocess.run(
        ["gcc", "-w", "-shared", "-fPIC", "-I", tmp_path, source, "-o", tmp_path / "op.so"], check=True
    )
    options = ortgpu.SessionOptions()
    options.register_custom_ops_library(str(tmp_path / "op.so"))
    ends = ([tensor(name, FLOAT, [2, 2])] for name in "xy")
    session = ortgpu.InferenceSession(
        models.model([node("Negate", ["x"], ["y"], domain="test")], *ends, domains=[("test", 1)]), options
    )
    del options
    gc.collect()
    assert session.run(None, {"x": X})[0].tolist() == (-X).tolist()


def test_profiling_free_dimensions_and_disabled_optimizers(tmp_path):
    nodes = [node("Identity", ["x"], ["a"]), node("Dropout", ["a"], ["b"]), node("Relu", ["b"], ["y"])]
    model = models.model(nodes, [tensor("x", FLOAT, ["rows", 2])], [tensor("y", FLOAT, None)])

    def program(ort):
        options = ort.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / ort.__name__)
        options.add_free_dimension_override_by_name("rows", 2)
        session = ort.InferenceSession(
            model, options, disabled_optimizers=["EliminateIdentity", "EliminateDropout"]
        )
        session.run(None, {"x": X})
        with open(session.end_profiling()) as file:
            ran = [event["args"]["op_name"] for event in json.load(file) if event["cat"] == "Node"]
        return session.get_inputs()[0].shape, ran, session.get_profiling_start_time_ns() > 0

    assert both(program) == ([2, 2], ["Identity", "Dropout", "Relu"], True)


def test_devices_and_policies():
    def program(ort):
        [device] = [each for each in ort.get_ep_devices() if each.ep_name == "CPUExecutionProvider"]
        offered = []
        explicit, policy, delegated = (ort.SessionOptions() for _ in range(3))
        explicit.add_provider_for_devices([device], {})
        policy.set_provider_selection_policy(ort.OrtExecutionProviderDevicePolicy.PREFER_CPU)
        delegated.set_provider_selection_policy_delegate(
            lambda devices, *_: offered.append(len(devices)) or devices[:1]
        )
        outputs = [
            ort.InferenceSession(WEIGHTED, each).run(None, {"x": X}) for each in (explicit, policy, delegated)
        ]
        return device.ep_vendor, int(device.device.type), explicit.has_providers(), offered, outputs

    assert both(program)[2:4] == (True, [1])


def test_what_a_process_sets_once(double_path):
    code = """
        import sys, numpy, ortgpu as ort
        ort.set_global_thread_pool_sizes(2, 1)
        log = []
        ort.set_default_logger_callback(lambda *entry: log.append(entry[4]), 1)
        info = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
        ort.create_and_register_allocator(info, ort.OrtArenaCfg({"max_mem": 1 << 20}))
        options = ort.SessionOptions()
        options.use_per_session_threads, options.log_severity_level = False, 1
        options.add_session_config_entry("session.use_env_allocators", "1")
        session = ort.InferenceSession(sys.argv[1], options)
        assert any("global/env threadpools" in line for line in log), log
        session.run(None, {"x": numpy.ones((1 << 20, 2), "f")})
    """
    done = run_python(sys.executable, code, double_path, check=False)
    assert "is smaller than requested bytes" in done.stderr.splitlines()[-1] + done.stderr.splitlines()[-2]


def test_type_checkers_see_every_public_name():
    stub = inspect.getfile(ortgpu) + "i"
    with open(stub) as file:
        text = file.read()
    assert [name for name in ortgpu.__all__ if not re.search(rf"\b{name}\b", text)] == []
