"""Cut add-ons against the full one, on an NVIDIA GPU."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack

from support import wheels, workloads

from .interleave import Worker, check_alike, installed, sample
from .results import Result


def requirements() -> list[object]:
    profiles = [word for path in wheels.PROFILES.glob("*.json") for word in ("--profile", path)]
    return list(wheels.build("--gpu", "full,sm90", *profiles).glob("*.whl"))


def against_full(env: dict[str, str], title: str, workload: str, addon: str) -> Result:
    """CPUs differ by more than add-ons do. So the two sides share one, and each is started first once."""
    ours, full = [], []
    for order in ((addon, "cuda13"), ("cuda13", addon)):
        with ExitStack() as stack:
            sides = {
                name: stack.enter_context(
                    Worker(env | {"ORTGPU_ADDON": name}, "ortgpu", f"workload:{workload}")
                )
                for name in order
            }
            for side in sides.values():
                os.sched_setaffinity(side.pid, {max(os.sched_getaffinity(0))})
            check_alike(title, *sides.values())
            times = sample(sides[addon], sides["cuda13"], calls=40, unit="µs", rounds=16)
        ours += times[0]
        full += times[1]
    return Result(title, "µs", ours, full, 1.03)


def measure() -> Iterator[Result]:
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    if not shutil.which(query[0]) or subprocess.check_output(query).split()[:1] != [b"9.0"]:
        print("\ncut_speed: not run, as its profiles are for an sm90 GPU")
        return
    with installed(requirements) as env:
        for name in workloads.MAIN:
            yield against_full(env, f"{name}, sm90", name, "cuda13-sm90")
            yield against_full(env, f"{name}, its profile", name, f"cuda13-sm90-for-{name}")
