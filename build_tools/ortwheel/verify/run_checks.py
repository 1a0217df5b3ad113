"""Checks that install a wheel in a fresh environment and look at a model's output."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..catalog import host
from ..errors import ToolError
from ..fetch import Fetcher
from ..process import run
from . import emulation, environment, probe
from .environment import Environment
from .report import Failed, NotRun
from .wheel import Wheel

TIMEOUT = 600


def has_nvidia_gpu() -> bool:
    try:
        return bool(shutil.which("nvidia-smi")) and "GPU 0" in run(
            "nvidia-smi", ["nvidia-smi", "-L"], timeout=60
        )
    except ToolError:
        return False


def _has_generation(generation: int) -> bool:
    printed = run(
        "nvidia-smi", ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"], timeout=60
    )
    return printed.split()[:1] == [f"{generation // 10}.{generation % 10}"]


def _core_of_base(path: Path) -> str | None:
    """The hash of a base wheel's core. None for any other file."""
    try:
        with zipfile.ZipFile(path) as archive:
            return str(json.loads(archive.read("ortgpu/libs/manifest.json"))["core"]["sha256"])
    except (OSError, zipfile.BadZipFile, zlib.error, ValueError, KeyError, TypeError):
        return None


@dataclass
class Runs:
    wheel: Wheel
    neighbours: Sequence[Path]
    work: Path
    fetcher: Fetcher
    require_emulators: bool
    proofs: list[str] = field(default_factory=list)

    def on_cpu(self) -> str:
        """For an add-on: installed beside its base, it does no harm, and its own core runs."""
        core = "base" if self.wheel.is_base else f"cuda{self.wheel.manifest['cuda']}"
        install = partial(self._installer(), self._wheels(), self.work / "cpu", self.fetcher)
        seen, proof = self._probe(install, "cpu", core)
        # An add-on's reason to exist, its provider, has not run.
        self.proofs += [proof] if self.wheel.is_base else []
        return seen

    def on_gpu(self) -> str:
        if self.wheel.target.name != host() or not has_nvidia_gpu():
            raise NotRun(f"it needs a {self.wheel.target.name} machine with an NVIDIA GPU")
        if self.wheel.cut.get("profile"):
            raise NotRun("it may lack this check's kernels: run the program that it was recorded from")
        if self.wheel.cut and not any(map(_has_generation, self.wheel.manifest["generations"])):
            raise NotRun("this machine's first GPU is of another generation")
        wheels = self._wheels()
        seen, _ = self._probe(
            lambda: environment.native(wheels, self.work / "gpu", self.fetcher, nvidia=True), "cuda", ""
        )
        self.proofs.append("gpu")
        return seen

    def on_provider(self, provider: str) -> str:
        if self.wheel.target.name != host():
            raise Failed(f"{provider} can only be proven on a {self.wheel.target.name} machine")
        seen, _ = self._probe(
            partial(environment.native, self._wheels(), self.work / "gpu", self.fetcher), provider, ""
        )
        self.proofs.append("gpu")
        return seen

    def _installer(self) -> Callable[[Sequence[Path], Path, Fetcher], Environment]:
        if self.wheel.target.name == host():
            return environment.native
        emulator = emulation.find(self.wheel.target)
        if not emulator:
            raise NotRun(f"nothing on {host()} can run {self.wheel.target.name}")
        if not emulator.program:
            raise (Failed if self.require_emulators else NotRun)(emulator.missing)
        return emulator.environment

    def _wheels(self) -> list[Path]:
        if self.wheel.is_base:
            return [self.wheel.path]
        ending = f"-{self.wheel.version}-cp311-abi3-{self.wheel.target.platform}.whl"
        for path in self.neighbours:
            if path.name.endswith(ending) and (core := _core_of_base(path)):
                if not self.wheel.library("core") and core != self.wheel.manifest["core"]["sha256"]:
                    raise Failed(f"it was built for another core than that of {path.name}")
                return [path, self.wheel.path]
        raise NotRun(f"its base wheel (*{ending}) is not beside it")

    def _probe(self, install: Callable[[], Environment], provider: str, core: str) -> tuple[str, str]:
        try:
            where = install()
            variables = {"ORTGPU_CORE": core, **where.variables}
            command = [*where.python, "-I", "-B", probe.__file__, provider, *filter(None, [where.site])]
            printed = run("running a model", command, env=variables, cwd=self.work, timeout=TIMEOUT)
            result = json.loads(printed.splitlines()[-1])
        except ToolError as error:
            raise Failed(f"{error}: {' '.join(error.hint.splitlines()[-3:])}") from None
        except (ValueError, IndexError):
            raise Failed("the model's run printed no result") from None
        if result["output"] != probe.EXPECTED:
            raise Failed(f"the model gave {result['output']}, not {probe.EXPECTED}")
        return (
            f"right output on {provider}, with Python {result['python']} in {where.description}",
            where.proof,
        )
