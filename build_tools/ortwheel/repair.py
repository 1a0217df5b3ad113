"""Runs each binary format's own repair tool, told to leave the GPU vendors' libraries out."""

import sys
from collections.abc import Callable
from pathlib import Path

from .plan import Plan
from .process import run

NVIDIA_ELF = ("libcuda.so*", "libcudart.so*", "libcublas*", "libcurand*", "libcufft*", "libcudnn*", "libnv*")


def repair(plan: Plan, wheel: Path, work: Path) -> Path:
    return _ADAPTERS[plan.target.binary_format](wheel, work / "repaired")


def _auditwheel(wheel: Path, out: Path) -> Path:
    # No patcher: the binaries need nothing grafted, and a patched one would not be upstream's any more.
    flags = ["--plat", "auto", "--patcher", "none", "--zip-compression-level", "0"]
    flags += [f"--exclude={pattern}" for pattern in NVIDIA_ELF]
    _tool("auditwheel", ["repair", *flags, "--wheel-dir", out, wheel], out)
    return next(out.glob("*.whl"))


def _tool(module: str, arguments: list[str | Path], out: Path) -> None:
    # The tools unpack the wheel; under the work folder, even a killed one leaves nothing behind.
    scratch = dict.fromkeys(("TMPDIR", "TEMP"), str(out.parent))
    run(module, [sys.executable, "-m", module, *arguments], env=scratch, cwd=out.parent)


_ADAPTERS: dict[str, Callable[[Path, Path], Path]] = {"elf": _auditwheel}
