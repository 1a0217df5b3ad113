"""Starts the CUDA provider."""

import os
import re
from functools import cache

from .._core import api, check_core, core, own, take_text
from .._errors import CORE_ERRORS, ProviderError
from .._fields import device_id, switch
from .._loader import loaded_path
from .._manifest import Manifest
from .._native import OUT, Handle
from .._options import SessionOptions
from .._shell import ortgpu_command, pip_install
from . import choice, driver, libraries

_INSTALLABLE = ("no-addon", "version", "damaged", "old-driver", "wrong-gpu", "no-libraries")
_active: Manifest | None = None
"""A core takes one CUDA provider library, so the first add-on that is used stays."""


def check() -> None:
    if not _active:
        check_core(choice.choose(ask=driver.survey))


def start(options: dict[str, str], settings: SessionOptions) -> tuple[Handle, dict[str, str]]:
    activate(device_id(options))
    handle = settings._build()
    return handle, _append(handle, options)


@cache
def activate(device: int) -> None:
    global _active
    if _active:
        choice.check_gpu(_active, driver.gpus(), device)
        return
    addon = _choose_or_install(device)
    library = core(addon).library
    _check_bridge(addon, library.manifest)
    if not library.look_in(addon.folder):
        raise ProviderError(
            "restart", f"{addon.name} was installed after this process loaded its core.", "Restart Python."
        )
    libraries.load(addon)
    _active = addon


def _choose_or_install(device: int) -> Manifest:
    try:
        return choice.choose(device)
    except ProviderError as problem:
        if problem.code not in _INSTALLABLE or not switch("ORTGPU_AUTO_INSTALL"):
            raise
    from .._install import install

    install(once=True)
    return choice.choose(device)


def explain(error: Exception, *, starting: bool) -> ProviderError | None:
    """The real cause of an error of the core's, where it is the machine and not the model."""
    message = str(error)
    assert _active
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


def _check_bridge(addon: Manifest, holder: Manifest) -> None:
    """A provider binds to the first bridge in the process, and would crash in another core's."""
    bridge = loaded_path(addon.roles["bridge"])
    ours = {os.path.realpath(each.folder) for each in (addon, holder)}
    if bridge and os.path.dirname(bridge) not in ours:
        raise ProviderError(
            "foreign-bridge",
            f"Another ONNX Runtime in this process has loaded {bridge}, and CUDA can serve only one.",
            "Make the CUDA session before onnxruntime is imported, or have that name mean ortgpu:",
            ortgpu_command("run", "PROGRAM.py"),
        )


def _append(handle: Handle, options: dict[str, str]) -> dict[str, str]:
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
