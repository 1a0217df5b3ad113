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
    for target in known.targets.values():
        archive = known.archives[target.archive]
        # The official wheel with the same providers: on Linux, a base has only the CPU.
        theirs = official.wheel(archive.project.removesuffix("-gpu"), archive.version, target.platform)
        ours, main = wheels.base(target.name), target.name == "linux-x86_64"
        yield Result(
            f"{target.name} base, download",
            "MB",
            [download(ours)],
            [download(theirs)],
            0.55 if main else 0.75,
        )
        yield Result(
            f"{target.name} base, installed",
            "MB",
            [installed(ours)],
            [installed(theirs)],
            0.5 if main else None,
        )
