"""Runs ours and the official package turn by turn, each in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from support.wheels import ROOT

from .results import Result

T = TypeVar("T")
UNITS = {"µs": 1e6, "ms": 1e3}


@contextmanager
def installed(requirements: Callable[[], list[object]]) -> Iterator[dict[str, str]]:
    """Variables for a process that has both packages. BENCH_SITE names a folder that has them already."""
    with tempfile.TemporaryDirectory() as folder:
        site = os.environ.get("BENCH_SITE") or folder
        if site == folder:
            subprocess.run(
                [sys.executable, "-m", "pip", "install", "-qq", "--target", site, *map(str, requirements())],
                check=True,
            )
        yield os.environ | {"PYTHONPATH": os.pathsep.join([site, str(ROOT), str(ROOT / "tests")])}


def take_turns(*sides: Callable[[], T], rounds: int) -> list[list[T]]:
    """Each side's samples. Every other round goes in the opposite order."""
    samples: dict[object, list[T]] = {side: [] for side in sides}
    for index in range(rounds):
        for side in sides if index % 2 else reversed(sides):
            samples[side].append(side())
    return list(samples.values())


class Worker(subprocess.Popen):
    def __init__(self, env: dict[str, str], package: str, case: str, module: str = "cases") -> None:
        command = [sys.executable, "-m", f"benchmarks.{module}", package, case]
        super().__init__(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def time(self, calls: int) -> float:
        # The other side's threads spin for a while after its last run.
        time.sleep(0.05)
        print(calls, file=self.stdin, flush=True)
        return float(self.stdout.readline())


def compare(
    env: dict[str, str],
    name: str,
    cases: tuple[str, str],
    calls: int,
    unit: str,
    target: float,
    rounds: int = 31,
    module: str = "cases",
) -> Result:
    with (
        Worker(env, "ortgpu", cases[0], module) as ours,
        Worker(env, "onnxruntime", cases[1], module) as theirs,
    ):
        check_alike(name, ours, theirs)
        return Result(name, unit, *sample(ours, theirs, calls=calls, unit=unit, rounds=rounds), target)


def check_alike(name: str, *workers: Worker) -> None:
    """Wait until the workers are ready, and raise unless they have one core version and the same output."""
    seen = [worker.stdout.readline() for worker in workers]
    if not seen[0] or len(set(seen)) > 1:
        raise RuntimeError(f"{name}: the core versions or the outputs' hashes differ: {seen}")


def sample(*workers: Worker, calls: int, unit: str, rounds: int) -> list[list[float]]:
    def time_of(worker: Worker) -> float:
        return worker.time(calls) * UNITS[unit]

    return take_turns(*(partial(time_of, worker) for worker in workers), rounds=rounds)
