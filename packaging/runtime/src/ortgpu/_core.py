"""The process's one core: picked and loaded on first use, then called through `api`."""

import ctypes
import os
import sys
from _thread import RLock
from collections.abc import Callable
from typing import Any

from . import _manifest, _native
from ._errors import ProviderError, from_status
from ._fields import switch
from ._loader import Library
from ._manifest import Manifest
from ._native import OUT, Handle

_BLOCKING = ("CreateSession", "RunWith", "Copy", "Synchronize", "BindInput", "SessionEndProfiling")
"""How the names start of calls that may take long. The others keep the GIL, and so exclude each other."""


class startup:
    """What a program has asked of a core that is not loaded yet."""

    severity = 2
    thread_pools: tuple[int, int] | None = None


_lock = RLock()
_loaded: "Core | None" = None


class Core:
    def __init__(self, manifest: Manifest) -> None:
        manifest.check_files()
        if sys.platform == "win32" and (
            manifest is not _manifest.base() or "msvcp140.dll" in map(str.lower, manifest.needs)
        ):
            from ._windows import check_cpp_runtime

            check_cpp_runtime(manifest.name)
        self.manifest = manifest
        shared = switch("ORTGPU_AUTO_INSTALL") or any(
            "core" not in addon.roles for addon in _manifest.addons()[0]
        )
        # The core reads this once, as it starts. A user who wants telemetry sets it to 0.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            self.library = Library(manifest, shared=shared and manifest is _manifest.base())
            self.entries = _native.attach(self.library.address("OrtGetApiBase"), from_status)
        except OSError as error:
            if manifest.sourced:
                raise _manifest.lacks(manifest, error) from None
            raise _manifest.damaged(manifest.name, f"its core does not load ({error})") from None
        # Never released: sessions may be alive at exit, and they need it.
        self.env: int = self._make_env()
        if os.environ["ORT_DISABLE_TELEMETRY"] != "0":
            self.function("DisableTelemetryEvents")(self.env)
        self.allocator: int = self.function("GetAllocatorWithDefaultOptions")(OUT)

    def _make_env(self) -> Any:
        if not startup.thread_pools:
            return self.function("CreateEnv")(startup.severity, "ortgpu", OUT)
        pools = Handle(
            self.function("CreateThreadingOptions")(OUT), self.entries["ReleaseThreadingOptions"][0]
        )
        self.function("SetGlobalIntraOpNumThreads")(pools, startup.thread_pools[0])
        self.function("SetGlobalInterOpNumThreads")(pools, startup.thread_pools[1])
        return self.function("CreateEnvWithGlobalThreadPools")(startup.severity, "ortgpu", pools, OUT)

    def function(self, name: str) -> Callable[..., Any]:
        address, returns_status = self.entries[name]
        return _native.bind(
            address, status=bool(returns_status), blocking=name == "Run" or name.startswith(_BLOCKING)
        )


def loaded() -> Core | None:
    return _loaded


def core(needed: Manifest | None = None) -> Core:
    """The core, loaded now if none is. `needed` is the wheel whose provider is about to be used."""
    global _loaded
    if _loaded is None:
        with _lock:
            _loaded = _loaded or Core(_choose(needed))
    if needed:
        check_core(needed)
    return _loaded


def check_core(needed: Manifest) -> None:
    if _loaded and needed.core_sha256 != (actual := _loaded.manifest).core_sha256:
        raise ProviderError(
            "other-core",
            f"{needed.name} needs its own core ({needed.core_version}), but this process uses that of "
            f"{actual.name} ({actual.core_version}), and a process has only one.",
            f"Start Python with ORTGPU_CORE={_core_name(needed)}.",
        )


def _core_name(manifest: Manifest) -> str:
    if "cpu" in manifest.providers:
        return "base"
    return f"cuda{manifest.cuda}" if manifest.cuda else "-".join(manifest.providers)


def _holder(manifest: Manifest) -> Manifest:
    return manifest if "core" in manifest.roles else _manifest.base()


def _choose(needed: Manifest | None) -> Manifest:
    addons = _manifest.addons()[0]
    name = os.environ.get("ORTGPU_CORE", "").strip().lower()
    cores = {_core_name(each): each for each in (_manifest.base(), *addons)}
    if name and name not in cores:
        raise ProviderError(
            "no-core", f"ORTGPU_CORE={name} names no installed core.", f"Choose from: {', '.join(cores)}."
        )
    if not needed and name != "base" and any("core" in addon.roles for addon in addons):
        # So that a CPU session made first does not shut the GPU out.
        from ._cuda.choice import likely

        needed = likely()
    if name and not (needed and _core_name(needed) == name):
        needed = cores[name]
    return _holder(needed or _manifest.base())


class _Api:
    """`api.Name(...)` calls the C API's function of that name. See call.c for how arguments pass."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        function = core().function(name)
        setattr(self, name, function)
        return function


api = _Api()


def own(kind: str, pointer: int, owner: object = None) -> Handle:
    """Take charge of an Ort<kind>. `owner` is whatever must outlive it."""
    return Handle(pointer, core().entries[f"Release{kind}"][0], owner, kind == "Session")


def text(pointer: int) -> str:
    """A string that the core keeps."""
    return ctypes.string_at(pointer).decode(errors="replace") if pointer else ""


def take_text(pointer: int) -> str:
    """A string that the core's allocator made for us."""
    value = text(pointer)
    api.AllocatorFree(core().allocator, pointer)
    return value


def words(pointer: int, count: int) -> list[int]:
    return list((ctypes.c_int64 * count).from_address(pointer)) if count else []


def int32(word: int) -> int:
    """A C int or enum, from the word that it was returned in."""
    return (word + 2**31) % 2**32 - 2**31


def key_values(pointer: int) -> dict[str, str]:
    """An OrtKeyValuePairs that the core keeps."""
    keys, values, count = api.GetKeyValuePairs(pointer, OUT, OUT, OUT) if pointer else (0, 0, 0)
    return dict(zip(map(text, words(keys, count)), map(text, words(values, count)), strict=True))


def callback(function: Callable[..., None], count: int) -> Handle:
    """A C function of `count` words that returns a status: the exception, if `function` raises one."""

    def call(*arguments: int) -> int:
        try:
            function(*arguments)
        except BaseException as error:
            return int(api.CreateStatus(1, f"{type(error).__name__}: {error}".encode(errors="replace")))
        return 0

    pointer = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * count)(call)
    return Handle(ctypes.cast(pointer, ctypes.c_void_p).value or 0, 0, pointer)


def native_path(path: "str | os.PathLike[str]") -> bytes:
    """A path as the core takes it: wide characters on Windows, the file system's bytes elsewhere."""
    name = os.fsdecode(path)
    if "\0" in name:
        raise ValueError(f"{name!r} holds a NUL character")
    return (
        (name + "\0").encode("utf-16-le", "surrogatepass") if sys.platform == "win32" else os.fsencode(name)
    )


def path_at(pointer: int) -> str:
    """A path that the core keeps, in the form that `native_path` gives."""
    return ctypes.wstring_at(pointer) if sys.platform == "win32" else os.fsdecode(ctypes.string_at(pointer))
