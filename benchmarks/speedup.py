"""Unchanged programs on an NVIDIA GPU, with and without `--fast`, against the official plain run."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

from ortwheel.cache import Cache

from . import architectures, gpu
from .interleave import Worker, check_alike, compare, installed, sample
from .results import Result

ROUNDS = 15
FAST = {"ORTGPU_FAST": "1"}


class Case(NamedTuple):
    model: str
    batch: int
    moves_19_mb: bool = False


CASES = (
    Case("bert", 1),
    Case("bert", 32),
    Case("gpt2", 8, moves_19_mb=True),
    Case("vit", 1),
    Case("vit", 32, moves_19_mb=True),
    Case("resnet50", 1),
    Case("resnet50", 32, moves_19_mb=True),
    Case("mobilenet", 32, moves_19_mb=True),
    Case("segment", 1, moves_19_mb=True),
)


def exported_models() -> str:
    """Their folder: the one in BENCH_MODELS, or else one in the cache."""
    if folder := os.environ.get("BENCH_MODELS"):
        return folder
    folder = Cache.default().folder("official", "architectures")
    if not all((folder / f"{name}.onnx").exists() for name in architectures.NAMES):
        with installed(lambda: list(architectures.REQUIREMENTS)) as env:
            subprocess.run([sys.executable, "-m", architectures.__name__, folder], env=env, check=True)
    return str(folder)


def worker(env: dict[str, str], package: str, way: str, case: Case) -> Worker:
    return Worker(env, package, f"{way} {case.model} {case.batch}", "speedup_cases")


def compare_ways(env: dict[str, str], case: Case) -> tuple[Result, Result, Result]:
    """Our plain run, `--fast` and the official package by hand, each against the official plain run."""
    name = f"{case.model}, batch {case.batch}"
    calls = 10 if case.moves_19_mb else 30
    with (
        worker(env, "onnxruntime", "plain", case) as official,
        worker(env, "ortgpu", "plain", case) as ours,
        worker(env | FAST, "ortgpu", "plain", case) as ours_fast,
        worker(env, "onnxruntime", "by_hand", case) as tuned,
    ):
        workers = (official, ours, ours_fast, tuned)
        check_alike(name, *workers)
        baseline, plain, fast, by_hand = sample(*workers, calls=calls, unit="ms", rounds=ROUNDS)
    return (
        Result(name, "ms", plain, baseline, 0.7 if case.moves_19_mb else 1.03),
        Result(f"{name}, `--fast`", "ms", fast, baseline, 0.65),
        Result(f"{name}, the official package by hand", "ms", by_hand, baseline),
    )


def measure() -> Iterator[Result]:
    if not shutil.which("nvidia-smi"):
        print("\nspeedup: not run, as this machine has no NVIDIA GPU")
        return
    with installed(gpu.requirements) as env:
        env["BENCH_MODELS"] = exported_models()
        ratios = []
        for case in CASES:
            plain, fast, by_hand = compare_ways(env, case)
            yield from (plain, fast, by_hand)
            ratios.append(statistics.median(fast.ratios))
        yield Result("`--fast`, geometric mean", "", [statistics.geometric_mean(ratios)], [1], 0.35)
        name = "bert, `--fast` on shapes that never repeat"
        cases = ("never_repeating bert 4",) * 2
        yield compare(env | FAST, name, cases, 20, "ms", 1.03, module="speedup_cases")
