"""Starts the CUDA provider."""

import ctypes
import os
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING

from .._core import api, check_core, core, own, take_text
from .._errors import CORE_ERRORS, ProviderError
from .._fields import device_id, switch
from .._loader import Library, loaded_path
from .._manifest import Manifest, addons, base
from .._native import OUT, Handle
from .._options import SessionOptions
from .._shell import ortgpu_command, pip_install
from . import choice, driver, libraries, source

if TYPE_CHECKING:
    from .recorder import Recorder

_INSTALLABLE = ("no-addon", "version", "damaged", "old-driver", "wrong-gpu", "no-libraries")
_active: Manifest | None = None
"""A core takes one CUDA provider library, so the first add-on that is used stays."""
_recorder: "Recorder | None" = None
_NO_KERNEL = re.compile(r"no kernel image|invalid device (function|ordinal)|named symbol not found")
"""CUB, which scans and sorts for the provider, reports a missing kernel as a wrong device."""


def check() -> None:
    if not _active:
        check_core(choice.choose(ask=driver.survey))


def start(options: dict[str, str], settings: SessionOptions) -> tuple[Handle, dict[str, str]]:
    activate(device_id(options))
    handle = settings._build()
    return handle, append(handle, options)


@cache
def activate(device: int) -> None:
    global _active, _recorder
    if _active:
        choice.check_gpu(_active, driver.gpus(), device)
        return
    addon = _choose_or_install(device)
    show_core(addon)
    if os.environ.get("ORTGPU_RECORDING"):
        from .recorder import Recorder

        _recorder = Recorder(addon)
    libraries.load(addon, but="cufft" if _recorder else "")
    _active = addon


def show_core(addon: Manifest) -> Library:
    """Have the core look for providers in this add-on's folder."""
    library = core(addon).library
    _check_bridge(addon)
    if not library.look_in(addon.folder):
        raise ProviderError(
            "restart", f"{addon.name} was installed after this process loaded its core.", "Restart Python."
        )
    return library


def loaded(model: str | bytes) -> Callable[[Mapping[str, Handle]], None] | None:
    """Called once a session is made. While a profile is recorded, returns what takes note of its inputs."""
    assert _active and _active.cuda
    if _active.profile:
        # The core asks for a launch's error after each node, but not after those that prepare weights.
        runtime = ctypes.CDLL(libraries.catalogue(_active.cuda)[0].file)
        runtime.cudaGetErrorString.restype = ctypes.c_char_p
        if _NO_KERNEL.search(message := runtime.cudaGetErrorString(runtime.cudaGetLastError()).decode()):
            raise _cut_kernel(_active, message)
    name = os.path.basename(model) if isinstance(model, str) else f"a model of {len(model)} bytes"
    return partial(_recorder.note, name) if _recorder else None


def _cut_kernel(addon: Manifest, message: str) -> ProviderError:
    assert addon.profile
    return ProviderError(
        "cut-kernel",
        f"This needs a kernel that {addon.name} leaves out. Its profile, {addon.profile['name']!r}, covers "
        f"{'; '.join(addon.profile['covers'])}. The core says: {message}",
        "Add this run to the profile with `ortgpu profile record`, and build the add-on again. "
        "Or unset ORTGPU_ADDON, and install one with every kernel:",
        source.install_command(),
    )


def _choose_or_install(device: int) -> Manifest:
    try:
        return choice.choose(device)
    except ProviderError as problem:
        if problem.code not in _INSTALLABLE or not switch("ORTGPU_AUTO_INSTALL"):
            raise
    from .._install import install

    install(choice.named() or "cuda", once=True)
    return choice.choose(device)


def explain(error: Exception, *, starting: bool) -> ProviderError | None:
    """The real cause of an error of the core's, where it is the machine and not the model."""
    message = str(error)
    assert _active
    if _active.profile and _NO_KERNEL.search(message):
        return _cut_kernel(_active, message)
    if re.search(
        r"cuDNN (is|library was) (unavailable|not)|libcudnn|cuFFT (is|library was) (unavailable|not)", message
    ):
        name = "cuFFT" if "cuFFT" in message else "cuDNN"
        wheel = (
            _active.requires.get(name.lower())
            or {"cuDNN": f"nvidia-cudnn-cu{_active.cuda}", "cuFFT": "nvidia-cufft"}[name]
        )
        return ProviderError(
            "no-libraries",
            f"This model needs {name}, which does not load: {message}",
            "Install it:",
            pip_install(wheel),
        )
    if starting and re.search(r"(CUDA|CUBLAS|CUDNN) failure", message):
        return _not_started(error)
    return None


def _not_started(error: Exception) -> ProviderError:
    return ProviderError(
        "start",
        f"The CUDA provider did not start: {error}",
        "Check its options, and this machine with:",
        ortgpu_command("doctor"),
    )


def _check_bridge(addon: Manifest) -> None:
    """A provider binds to the first bridge in the process, and would crash in another core's."""
    bridge = loaded_path(addon.roles["bridge"])
    ours = {os.path.realpath(each.folder) for each in (base(), *addons()[0])}
    if bridge and os.path.dirname(bridge) not in ours:
        raise ProviderError(
            "foreign-bridge",
            f"Another ONNX Runtime in this process has loaded {bridge}, and CUDA can serve only one.",
            "Make the CUDA session before onnxruntime is imported, or have that name mean ortgpu:",
            ortgpu_command("run", "PROGRAM.py"),
        )


def append(handle: Handle, options: dict[str, str]) -> dict[str, str]:
    try:
        cuda = own("CUDAProviderOptions", api.CreateCUDAProviderOptions(OUT))
        api.UpdateCUDAProviderOptions(cuda, list(options), list(options.values()), len(options))
        if stream := int(options.get("user_compute_stream", "0")):
            api.UpdateCUDAProviderOptionsWithValue(cuda, "user_compute_stream", stream)
        api.SessionOptionsAppendExecutionProvider_CUDA_V2(handle, cuda)
    except CORE_ERRORS as error:
        raise _not_started(error) from None
    settled = take_text(api.GetCUDAProviderOptionsAsString(cuda, core().allocator, OUT))
    return dict(pair.partition("=")[::2] for pair in settled.split(";") if pair)
