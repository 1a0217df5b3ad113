"""Makes installed wheels that bundle a core use ours, and changes no file of theirs.

The system's loader takes a library that is already in the process over any file of that name. So a copy
of the forwarder is loaded first, under each bundled core's name.

A child process runs this at its start, without the rest of ortgpu: nothing here may import numpy.
"""

import ctypes
import os
import sys
from pathlib import Path

from .._base import env
from .._errors import ErrorCode, ProviderError
from .._forwarding.files import exports, forwarder_path
from .._machine.dynamic_loader import load, loaded_as
from .._machine.library_symbols import with_soname
from . import bundles
from .bundles import Bundle

_ROOM_FOR_SONAME = b"ortgpu_room_for_another_name"


def share_core() -> None:
    """Stand in for every bundled core, or raise ProviderError having loaded nothing."""
    skipped = {bundles.canonical(name) for name in env.native_skip()}
    found = bundles.find()
    kept = {bundle.loader_name: bundle for bundle in found if bundle.package.name in skipped}
    chosen = [bundle for bundle in found if bundle.package.name not in skipped]
    _refuse_unfit(chosen)
    for bundle in chosen:
        _refuse_taken_name(bundle, kept.get(bundle.loader_name))
    for bundle in chosen:
        _load_forwarder_as(bundle.loader_name)
    os.environ.setdefault("ORT_DYLIB_PATH", forwarder_path())


def share_core_at_start() -> None:
    """The same while Python starts, where it would print an exception and then run the program anyway."""
    if not env.native():
        return
    try:
        share_core()
    except ProviderError as problem:
        print(f"error: {problem}", file=sys.stderr, flush=True)
        os._exit(1)


def serve_genai(package_id: str) -> None:
    """Takes the place of the function with which onnxruntime-genai looks for the official package's core."""
    if sys.platform == "win32":
        _load_forwarder_as("onnxruntime.dll")
    else:
        os.environ["ORT_LIB_PATH"] = forwarder_path()


def _refuse_unfit(chosen: list[Bundle]) -> None:
    unfit = [bundle for bundle in chosen if bundle.obstacle]
    if not unfit:
        return
    causes = [
        f"{each.package.name} {each.package.version} can't use ortgpu's core: it {each.obstacle}."
        for each in unfit
    ]
    names = dict.fromkeys([*env.native_skip(), *(each.package.name for each in unfit)])
    fix = f"Install a release that can, or leave it its own core with {env.NATIVE_SKIP}={','.join(names)}."
    raise ProviderError(ErrorCode.UNFIT_WHEEL, "\n".join(causes), fix)


def _refuse_taken_name(bundle: Bundle, skipped: Bundle | None) -> None:
    package = bundle.package.name
    if skipped:
        raise ProviderError(
            ErrorCode.CONFLICT,
            f"{package} and {skipped.package.name} both call their core {bundle.loader_name}, "
            "and a process has one library of a name.",
            f"Name both in {env.NATIVE_SKIP}, or uninstall one.",
        )
    loaded = loaded_as(bundle.loader_name)
    if loaded and not _is_forwarder(bundle.loader_name):
        raise ProviderError(
            ErrorCode.OTHER_CORE,
            f"{package} can't be given ortgpu's core: {loaded} is already loaded under its core's name.",
            "Call ortgpu.stand_in_for_onnxruntime(native=True) before any session, and before the package "
            "is imported. Or start the program with `ortgpu run --native`.",
        )


def _is_forwarder(loaded_name: str) -> bool:
    """No real core has every platform's providers, as the forwarder does."""
    library = ctypes.CDLL(loaded_name, winmode=0)
    return all(hasattr(library, symbol) for symbol in exports())


def _load_forwarder_as(name: str) -> None:
    if loaded_as(name):
        return
    try:
        load(_copy_named(name, Path(forwarder_path()).read_bytes()))
    except (OSError, ValueError) as error:
        raise ProviderError(
            ErrorCode.START,
            f"ortgpu's forwarder can't be loaded as {name}: {error}.",
            "That needs /proc on Linux, and a writable TEMP on Windows. "
            "`ortwheel repair --extension --shared-core` makes a wheel that needs neither.",
        ) from None


def _copy_named(name: str, forwarder: bytes) -> str:
    """The path of a copy that the loader will know by this name."""
    if sys.platform == "linux":
        # It stays open: the loader would take a later file with the same number for this one.
        descriptor = _file_in_memory()
        with open(descriptor, "wb", closefd=False) as file:
            file.write(with_soname(forwarder, name, _ROOM_FOR_SONAME))
        return f"/proc/self/fd/{descriptor}"
    return _lasting_copy(name, forwarder)


def _file_in_memory() -> int:
    """A descriptor from the C library, as a Python that was built for an old glibc has no os.memfd_create."""
    close_on_exec = 1
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"ortgpu-forwarder", close_on_exec)
    if descriptor < 0:
        raise OSError(os.strerror(ctypes.get_errno()))
    return descriptor


def _lasting_copy(name: str, forwarder: bytes) -> str:
    """Windows can't delete a loaded DLL, so the user's processes share one copy in their TEMP."""
    import hashlib
    import tempfile

    copy = Path(tempfile.gettempdir(), f"ortgpu-{hashlib.sha256(forwarder).hexdigest()[:16]}", name)
    if not _has_bytes(copy, forwarder):
        copy.parent.mkdir(exist_ok=True)
        partial = copy.with_suffix(f".{os.getpid()}")
        partial.write_bytes(forwarder)
        try:
            partial.replace(copy)
        except PermissionError:
            # Another process may have written and loaded it meanwhile.
            partial.unlink()
            if not _has_bytes(copy, forwarder):
                raise
    return str(copy)


def _has_bytes(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data
