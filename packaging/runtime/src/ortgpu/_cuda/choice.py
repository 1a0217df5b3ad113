"""Which installed add-on fits this driver and GPU, or why none does."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from .. import _manifest
from .._errors import ProviderError
from .._manifest import Manifest
from . import driver, libraries
from .driver import Gpu


def covers(generations: Sequence[int], gpu: Gpu) -> bool:
    """Machine code runs on its own generation and on later minor versions of it."""
    return any(each // 10 == gpu.generation // 10 and each <= gpu.generation for each in generations)


def choose(device_id: int = 0) -> Manifest:
    addons, problems = _manifest.addons()
    if not addons and not problems:
        raise _no_addon()
    for addon in addons:
        try:
            _check(addon, device_id)
        except ProviderError as problem:
            problems.append(problem)
        else:
            return addon
    raise problems[-1]


def likely() -> Manifest | None:
    """The add-on that would be chosen, as far as that can be known without starting CUDA."""
    for addon in _manifest.addons()[0]:
        with suppress(ProviderError):
            _check_software(addon)
            return addon
    return None


def _no_addon() -> ProviderError:
    base = _manifest.base()
    if not base.addon_majors:
        return ProviderError(
            "platform",
            f"There is no CUDA provider for {base.target}.",
            f"Use: {', '.join(base.providers[::-1])}.",
        )
    return ProviderError(
        "no-addon",
        "CUDA needs the add-on ortgpu-cuda13, which is not installed.",
        f"Install the ortgpu_cuda13-{base.version} wheel from the build that this ortgpu came from.",
    )


def _check_software(addon: Manifest) -> None:
    base = _manifest.base()
    assert addon.cuda
    if addon.version != base.version or ("core" not in addon.roles and addon.core_sha256 != base.core_sha256):
        raise ProviderError(
            "version",
            f"{addon.name} {addon.version} (core {addon.core_version}) does not belong to "
            f"{base.name} {base.version} (core {base.core_version}).",
            "Install both wheels from one build.",
        )
    addon.check_files()
    if sys.platform == "win32":
        from .._windows import check_cpp_runtime

        check_cpp_runtime(addon.name)
    major, minor = driver.version()
    if major < addon.cuda:
        raise ProviderError(
            "old-driver",
            f"NVIDIA's driver runs CUDA {major}.{minor} at most, and {addon.name} needs CUDA {addon.cuda}.",
            "Upgrade the driver.",
        )
    libraries.locate(addon)


def _check(addon: Manifest, device_id: int) -> None:
    _check_software(addon)
    gpus = driver.gpus()
    if not 0 <= device_id < len(gpus):
        raise ProviderError(
            "no-device", f"There is no CUDA device {device_id}.", f"Set device_id to less than {len(gpus)}."
        )
    if not covers(addon.generations, gpu := gpus[device_id]):
        raise ProviderError(
            "wrong-gpu",
            f"{addon.name} has no code for the {gpu.name} (sm{gpu.generation}).",
            f"It runs on: {', '.join(f'sm{each}' for each in addon.generations)}.",
        )
