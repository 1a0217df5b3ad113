"""Speed and memory on the CPU."""

import importlib.metadata
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from support import models, wheels

from .interleave import compare, installed, take_turns
from .results import Result

STARTS = 101
"""One start may lose a scheduler's tick of 4 ms to the core's threads, so it takes many."""
START = """
import sys, time, {before}
start = time.perf_counter()
import numpy, {package}
{package}.InferenceSession(sys.argv[1]).run(None, dict(x=numpy.ones((1, 2), "f")))
print((time.perf_counter() - start) * 1e3)
"""
MEMORY = """
import sys, numpy, {package}
session, ids = {package}.InferenceSession(sys.argv[1]), numpy.ones((8, 128), "i8")
for _ in range(3):
    session.run(None, {{each.name: ids for each in session.get_inputs()}})
print(next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM")) / 1024)
"""


def in_new_processes(env: dict[str, str], code: str, model: Path, rounds: int) -> list[list[float]]:
    def sample(package: str) -> float:
        return float(
            subprocess.check_output([sys.executable, "-c", code.format(package=package), model], env=env)
        )

    return take_turns(partial(sample, "ortgpu"), partial(sample, "onnxruntime"), rounds=rounds)


def measure() -> Iterator[Result]:
    with (
        installed(
            lambda: [wheels.base(), f"onnxruntime=={importlib.metadata.version('onnxruntime')}"]
        ) as env,
        tempfile.TemporaryDirectory() as folder,
    ):
        (tiny := Path(folder, "tiny.onnx")).write_bytes(models.double())
        yield compare(env, "one call, tiny model", ("tiny", "tiny"), 20000, "µs", 0.5)
        yield Result(
            "import, session, first result",
            "ms",
            *in_new_processes(env, START.replace("{before}", "os"), tiny, STARTS),
            1.03,
        )
        after_numpy = in_new_processes(env, START.replace("{before}", "numpy"), tiny, STARTS)
        yield Result("the same, with numpy already imported", "ms", *after_numpy)
        yield compare(env, "MiniLM, 64 tokens", ("minilm", "minilm"), 20, "ms", 1.03)
        yield Result("MiniLM, peak memory", "MiB", *in_new_processes(env, MEMORY, models.minilm(), 3), 1.03)
