"""Speed on an NVIDIA GPU."""

import importlib.metadata
import shutil
from collections.abc import Iterator

from support import wheels

from .interleave import compare, installed
from .results import Result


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
