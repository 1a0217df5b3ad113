"""The example extension on the shared core, against the same compiled wheel with a core of its own."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from support import example, wheels
from support.environments import Environment

from .interleave import take_turns
from .results import Result
from .size import download

CALLS = 5000
ROUNDS = 41
TIMER = f"""
import sys, time, tinyrun
model = tinyrun.Model({example.SQUARE!r})
assert model.run(3) == 9
for _ in sys.stdin:
    start = time.perf_counter()
    for _ in range({CALLS}):
        model.run(3)
    print((time.perf_counter() - start) / {CALLS} * 1e6, flush=True)
"""


def sizes() -> Iterator[Result]:
    targets = [example.LINUX]
    if shutil.which(example.MINGW):
        targets.append("windows-x86_64")
    else:
        print(f"extension: Windows is left out, as {example.MINGW} is missing", file=sys.stderr)
    for target in targets:
        shared = download(example.shared(target)) * 1e3
        own = download(example.self_contained(target)) * 1e3
        yield Result(f"the example's wheel, {target}", "KB", [shared], [own], 0.05)


def timer(environment: Environment) -> subprocess.Popen:
    command = [environment.python, "-I", "-c", TIMER]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def microseconds(process: subprocess.Popen) -> float:
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def one_run() -> Result:
    """On the smallest model there is, where the forwarder's share would be largest."""
    with tempfile.TemporaryDirectory() as folder:
        shared = Environment.create(Path(folder, "shared"), example.shared(), wheels.base())
        own = Environment.create(Path(folder, "own"), example.self_contained())
        with timer(shared) as ours, timer(own) as theirs:
            samples = take_turns(partial(microseconds, ours), partial(microseconds, theirs), rounds=ROUNDS)
    return Result("one run through the forwarder", "µs", *samples, 1.01)


def measure() -> Iterator[Result]:
    yield from sizes()
    yield one_run()
