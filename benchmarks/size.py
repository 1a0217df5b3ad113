"""Download and installed size."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from ortwheel import catalog
from support import wheels

from . import official
from .results import Result


def download(wheel: Path) -> float:
    return wheel.stat().st_size / 1e6


def installed(wheel: Path) -> float:
    with zipfile.ZipFile(wheel) as archive:
        return sum(entry.file_size for entry in archive.infolist()) / 1e6


def measure() -> Iterator[Result]:
    known = catalog.load()
    target = known.targets["linux-x86_64"]
    theirs = official.wheel("onnxruntime", known.archives[target.archive].version, target.platform)
    yield Result("linux-x86_64 base, download", "MB", [download(wheels.base())], [download(theirs)], 0.55)
    yield Result("linux-x86_64 base, installed", "MB", [installed(wheels.base())], [installed(theirs)], 0.5)
