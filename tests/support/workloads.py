"""For comparing add-ons: `ortgpu run -m support.workloads NAME ...` prints hashes of the outputs."""

import hashlib
import itertools
import json
import math
import os
import re
import signal
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
from onnx import helper

from . import models

# The default search times algorithms, so two processes may pick different ones. Attention is to use
# the provider's own flash kernels, which a cut can touch, and not cuDNN's.
CUDA = [("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC", "sdpa_kernel": "1"})]


def _random(shape, dtype):
    return {"x": np.random.default_rng(0).random(shape).astype(dtype)}


def _fft():
    node = models.node("Rfft", ["x"], ["y"], domain="com.microsoft", signal_ndim=1, onesided=1, normalized=0)
    ends = ([models.tensor(name, models.FLOAT, None)] for name in "xy")
    return models.model([node], *ends, domains=[("com.microsoft", 1)]), _random((2, 64), "f")


WORKLOADS = {
    "encoder": lambda: (models.minilm(), models.minilm_feed(1, 64)),
    "convnet": lambda: (models.convnet(32, layers=6, pool=True), _random((4, 32, 128, 128), "f")),
    "attention": lambda: (models.attention(), _random((8, 512, 256), "f2")),
    "fft": _fft,
}
MAIN = ("encoder", "convnet", "attention")
SHARES = range(4)
"""`operators:2` is one share of the operator cases, so that test processes can divide them."""


def runner(ort, name):
    model, feed = WORKLOADS[name]()
    session = ort.InferenceSession(model, providers=CUDA)
    return lambda: session.run(None, feed)


def digest(value):
    if isinstance(value, list):
        return [digest(each) for each in value]
    content = (
        value.tobytes() if isinstance(value, np.ndarray) and value.dtype != object else repr(value).encode()
    )
    return hashlib.sha256(content).hexdigest()[:16]


def seeded_copies(ort, providers):
    """Hashes of arrays that have been through a model, at the sizes where copies change their route."""
    random = np.random.default_rng(1)
    for dtype in map(np.dtype, ["u1", "f2", "f4", "i8", "?"]):
        model = models.unary(element=helper.np_dtype_to_tensor_dtype(dtype))
        session = ort.InferenceSession(model, providers=providers)
        for size in [0, (4 << 20) - 8, 4 << 20, (32 << 20) + 8, *random.integers(1, 12 << 20, 4)]:
            x = random.integers(0, 200, size // dtype.itemsize, "u1").astype(dtype)
            [y] = session.run(None, {"x": x[:: random.choice([1, -1])]})
            yield f"{y.dtype}:{y.shape[0]}:{digest(y)}"


def operator_cases():
    """ONNX's own operator test cases."""
    from onnx.backend.test.case import node

    with warnings.catch_warnings(action="ignore"):
        cases = node.collect_testcases(None)
    return [case for case in cases if not re.search("training|bernoulli", case.name)]  # Those are random.


def operator_session(ort, model):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return ort.InferenceSession(model, options, CUDA)


class Repeating:
    """A session whose `run` makes enough runs for a replay, the last on other numbers.

    It returns their outputs, and then whether there is a graph.
    """

    def __init__(self, ort, model):
        from ortgpu._session import graph

        # On this clock each step is shorter than the one before, so that even one kernel's graph gains.
        graph.perf_counter = map(math.log, itertools.count(1)).__next__
        self.session = operator_session(ort, model)
        self.get_inputs = self.session.get_inputs

    def run(self, names, feed):
        halved = {name: np.asarray(each / 2) for name, each in feed.items() if _is_float_array(each)}
        outputs = [self.session.run(names, each) for each in (feed, feed, feed, feed | halved)]
        graphs = self.session._ortgpu_graphs
        return [*outputs, bool(graphs and graphs._captured)]


def _is_float_array(value):
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def outcome_of(ort, name):
    if name in WORKLOADS:
        return digest(runner(ort, name)())
    way, _, share = name.partition(":")
    start = {"operators": operator_session, "repeated-operators": Repeating}[way]
    return in_children(partial(start, ort), operator_cases()[int(share) :: len(SHARES)])


def in_children(start, cases, seconds=30):
    """Each case's outputs as hashes, or its kind of error, in the session that `start` makes of its model.

    A case that crashes, hangs or leaves CUDA unusable, costs only its own result.
    """
    results = {}
    while left := cases[len(results) :]:
        with tempfile.TemporaryFile("w+") as log:
            if not (child := os.fork()):
                for case in left:
                    signal.alarm(seconds)
                    print(json.dumps(result := _outcome(start, case)), file=log, flush=True)
                    if result == "fault":
                        break
                os._exit(0)
            status = os.waitpid(child, 0)[1]
            log.seek(0)
            outcomes = [
                *map(json.loads, log),
                *([signal.Signals(os.WTERMSIG(status)).name] if status else []),
            ]
        results |= {case.name: outcome for case, outcome in zip(left, outcomes, strict=False)}
    return results


def _outcome(start, case):
    try:
        session = start(case.model.SerializeToString())
        names = [each.name for each in session.get_inputs()]
        return digest(session.run(None, dict(zip(names, case.data_sets[0][0], strict=True))))
    except Exception as error:
        lasting = re.search("illegal|misaligned|launch failure|assert", str(error))
        return "fault" if lasting else getattr(error, "code", type(error).__name__)


if __name__ == "__main__":
    import onnxruntime as ort

    ort.set_default_logger_severity(4)
    print(json.dumps({name: outcome_of(ort, name) for name in sys.argv[1:]}))
