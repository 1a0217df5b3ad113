"""A cold `nox -s build`, the same again, their memory, and what a base wheel downloads."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from unittest import mock

import psutil

from ortwheel import catalog, plan
from ortwheel.cache import Cache
from ortwheel.fetch import Fetcher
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


def download() -> Result:
    """Counted as read from the sockets, so with the index's page and all HTTP headers."""
    [base] = plan.make(plan.Request(cuda=["none"]), catalog.load(), catalog.host())
    received, read = [], socket.SocketIO.readinto

    def counting(self: socket.SocketIO, buffer: bytearray) -> int | None:
        received.append(read(self, buffer) or 0)
        return received[-1]

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(socket.SocketIO, "readinto", counting):
        Fetcher(Cache(Path(folder))).members(base.archive, base.roles)
    with zipfile.ZipFile(Fetcher(Cache.default()).archive(base.archive)) as whole:
        used = sum(whole.getinfo(base.archive.members[role].path).compress_size for role in base.roles)
    name = "download for --cuda none, against the zipped members used"
    return Result(name, "MB", [sum(received) / 1e6], [used / 1e6], 1.1)


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        cold, peak = nox_build(Path(folder))
        again, _ = nox_build(Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        _, peak_of_all = nox_build(Path(folder), "--target", "all")
    yield Result("rebuild, against a cold build", "s", [again], [cold], 0.05)
    yield Result("peak memory, against 1 GiB", "MiB", [peak], [1024], 1)
    yield Result("the same, for --target all", "MiB", [peak_of_all], [1024], 1)
    yield download()
