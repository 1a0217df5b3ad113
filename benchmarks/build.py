"""A cold `nox -s build`, the same again, and their memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from support.wheels import ROOT

from .results import Result


def nox_build(folder: Path, *flags: str) -> tuple[float, float]:
    """Seconds, and the peak of the resident memory of all its processes together, in MiB."""
    command = [
        sys.executable,
        "-m",
        "nox",
        "--envdir",
        folder / "nox",
        "-s",
        "build",
        "--",
        "--out",
        folder / "out",
        *flags,
    ]
    env = os.environ | {"ORTWHEEL_CACHE": str(folder / "cache")}
    peak, start = 0, time.perf_counter()
    with (
        (folder / "log").open("w") as log,
        psutil.Popen(command, cwd=ROOT, env=env, stdout=log, stderr=log) as build,
    ):
        while build.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [build, *build.children(True)]))
            time.sleep(0.05)
    if build.returncode:
        raise subprocess.SubprocessError((folder / "log").read_text())
    return time.perf_counter() - start, peak / 2**20


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        cold, peak = nox_build(Path(folder))
        again, _ = nox_build(Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        _, peak_of_all = nox_build(Path(folder), "--target", "all")
    yield Result("rebuild, against a cold build", "s", [again], [cold], 0.05)
    yield Result("peak memory, against 1 GiB", "MiB", [peak], [1024], 1)
    yield Result("the same, for --target all", "MiB", [peak_of_all], [1024], 1)
