"""WebGPU on a real GPU: against 8 CPU threads, the official package with the same plugin, and CUDA."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from ortwheel import catalog
from support import wheels

from .interleave import Worker, check_alike, installed, sample
from .results import Result

ROUNDS = 15
ADAPTER = "from ortgpu._machine import webgpu_adapters; print(webgpu_adapters.chosen().name)"


@dataclass(frozen=True)
class Load:
    model: str
    batch: int
    size: int
    """An image's side, or a text's tokens."""
    calls: int
    has_targets: bool = False

    def worker(self, env: dict[str, str], package: str, provider: str) -> Worker:
        case = f"{provider} {self.model} {self.batch} {self.size}"
        return Worker(env, package, case, module="provider_cases")


LOADS = (
    Load("ResNet-50", 32, 224, calls=2, has_targets=True),
    Load("MiniLM", 32, 64, calls=5, has_targets=True),
    # With little work in a run, WebGPU may not pay.
    Load("ResNet-50", 1, 224, calls=10),
    Load("MiniLM", 1, 64, calls=20),
    Load("Add", 1, 2, calls=200),
)


def requirements() -> list[object]:
    known = catalog.load()
    wanted = [wheels.base(), known.plugins["webgpu"].requirement, f"onnxruntime=={known.version}"]
    if shutil.which("nvidia-smi"):
        wanted.append(wheels.addon())
    return wanted


def measure() -> Iterator[Result]:
    with installed(requirements) as env:
        # A software adapter's times say nothing of a GPU.
        env.pop("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", None)
        adapter = subprocess.run([sys.executable, "-c", ADAPTER], env=env, capture_output=True, text=True)
        if "ProviderError" in adapter.stderr:
            print("\nwebgpu: not run, as this machine has no GPU for it: see `ortgpu doctor`")
            return
        adapter.check_returncode()
        print(f"\nwebgpu: on {adapter.stdout.strip()}")
        for load in LOADS:
            yield from compare_providers(env, load)


def compare_providers(env: dict[str, str], load: Load) -> Iterator[Result]:
    name = f"{load.model}, batch {load.batch}"
    baselines = [
        ("the official package", "onnxruntime", "webgpu", 1.03),
        ("8 CPU threads", "ortgpu", "cpu", 0.1),
    ]
    if shutil.which("nvidia-smi"):
        baselines.append(("CUDA", "ortgpu", "cuda", None))
    with ExitStack() as stack:
        ours = stack.enter_context(load.worker(env, "ortgpu", "webgpu"))
        others = [stack.enter_context(load.worker(env, package, way)) for _, package, way, _ in baselines]
        check_alike(name, ours, others[0])
        # Two providers' bits differ, so each worker holds its own output against the CPU's.
        for other in others[1:]:
            check_alike(name, other)
        times, *their_times = sample(ours, *others, calls=load.calls, unit="ms", rounds=ROUNDS)
    for (title, _, _, target), theirs in zip(baselines, their_times, strict=True):
        yield Result(f"{name}, against {title}", "ms", times, theirs, target if load.has_targets else None)
