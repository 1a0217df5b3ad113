"""Speed on an NVIDIA GPU."""

import importlib.metadata
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator

from support import models, wheels

from .interleave import compare, installed, take_turns
from .results import Result

BARE = "from ortgpu._features import trial; trial.attempt('cuda')"
CHECKS = """
import sys, time, ortgpu
from ortgpu._addons import choice
from ortgpu._machine import cuda_driver
start = time.perf_counter()
cuda_driver.gpus()  # Starts CUDA, which the session must do anyway.
checking = time.perf_counter()
choice.choose()
checked = time.perf_counter()
ortgpu.InferenceSession(sys.argv[1], providers=["cuda"])
print(time.perf_counter() - start, checked - checking)
"""


def diagnosis(env: dict[str, str]) -> Iterator[Result]:
    def seconds(*arguments: str) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], env=env, check=True, capture_output=True)
        return time.perf_counter() - start

    samples = take_turns(
        lambda: seconds("-m", "ortgpu", "doctor", "--require", "cuda"), lambda: seconds("-c", BARE), rounds=3
    )
    yield Result("`doctor`, against a bare first session", "s", *samples, 3)
    command = [sys.executable, "-c", CHECKS, models.minilm()]
    times = [
        subprocess.run(command, env=env, check=True, capture_output=True).stdout.split() for _ in range(3)
    ]
    without = [float(total) - float(checks) for total, checks in times]
    yield Result(
        "a first session, against one without the checks",
        "s",
        [float(total) for total, _ in times],
        without,
        1.05,
    )


def requirements() -> list[object]:
    return [wheels.base(), wheels.addon(), f"onnxruntime-gpu=={importlib.metadata.version('onnxruntime')}"]


def measure() -> Iterator[Result]:
    if not shutil.which("nvidia-smi"):
        print("\ngpu: not run, as this machine has no NVIDIA GPU")
        return
    with installed(requirements) as env:
        yield compare(env, "MiniLM, default run", ("encoder", "encoder"), 100, "µs", 1.03)
        yield compare(env, "`cuda_graph`, against default run", ("encoder_graph", "encoder"), 100, "µs", 0.5)
        yield compare(
            env,
            "`cuda_graph`, against a graph by hand",
            ("encoder_graph", "encoder_by_hand"),
            100,
            "µs",
            1.03,
        )
        yield compare(
            env, "50 steps on the device, against numpy", ("loop_on_device", "loop"), 1, "ms", 0.65, 7
        )
        yield compare(
            env, "the same, against IOBinding by hand", ("loop_on_device", "loop_by_hand"), 1, "ms", 1.03, 11
        )
        yield from diagnosis(env)
