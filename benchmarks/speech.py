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

WORDS = ("24", "96")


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

        def milliseconds(provider: str, *flags: str) -> dict[str, float]:
            launcher = [*run, "run", *flags]
            found = clients.results(launcher, "ortgpu", "speak_with_sherpa.py", voice, provider, *WORDS)
            return {words: statistics.median(times) * 1e3 for words, times in found["seconds"].items()}

        sides = take_turns(lambda: milliseconds("cuda", "--native"), lambda: milliseconds("cpu"), rounds=3)
        for words in WORDS:
            samples = ([each[words] for each in side] for side in sides)
            yield Result(f"{words} words on CUDA, against the stock wheel", "ms", *samples, 0.1)
