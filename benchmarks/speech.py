"""Stock sherpa-onnx on CUDA under `ortgpu run --native`, against its own core on four CPU threads."""

import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support import clients, speech, wheels

from .interleave import installed, take_turns
from .results import Result


def measure() -> Iterator[Result]:
    if not shutil.which("nvidia-smi"):
        print("\nspeech: not run, as this machine has no NVIDIA GPU")
        return
    with (
        installed(lambda: [wheels.base(), wheels.addon(), *speech.SHERPA]) as env,
        tempfile.TemporaryDirectory() as folder,
    ):
        voice = speech.voice(Path(folder))
        run = ["env", f"PYTHONPATH={env['PYTHONPATH']}", "ORTGPU_STRICT=1", sys.executable, "-m", "ortgpu"]

        def milliseconds(provider: str, *flags: str) -> float:
            launcher = [*run, "run", *flags]
            found = clients.results(launcher, "ortgpu", "speak_with_sherpa.py", voice, provider, "11")
            return float(statistics.median(found["seconds"])) * 1e3

        samples = take_turns(lambda: milliseconds("cuda", "--native"), lambda: milliseconds("cpu"), rounds=3)
        yield Result("sherpa-onnx's speech on CUDA, against its stock time", "ms", *samples, 0.1)
