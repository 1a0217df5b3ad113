"""Starts the CUDA provider."""

import os

from .._core import api, core, own, take_text
from .._errors import CORE_ERRORS, ProviderError
from .._fields import device_id
from .._loader import loaded_path
from .._manifest import Manifest
from .._native import OUT, Handle
from .._options import SessionOptions
from . import choice, libraries

_active: Manifest | None = None
"""A core takes one CUDA provider library, so the first add-on that is used stays."""


def check() -> None:
    choice.choose()


def start(options: dict[str, str], settings: SessionOptions) -> tuple[Handle, dict[str, str]]:
    activate(device_id(options))
    handle = settings._build()
    return handle, _append(handle, options)


def activate(device: int) -> None:
    global _active
    addon = choice.choose(device)
    if _active:
        return
    library = core(addon).library
    _check_bridge(addon, library.manifest)
    if not library.look_in(addon.folder):
        raise ProviderError(
            "restart", f"{addon.name} was installed after this process loaded its core.", "Restart Python."
        )
    libraries.load(addon)
    _active = addon


def _check_bridge(addon: Manifest, holder: Manifest) -> None:
    """A provider binds to the first bridge in the process, and would crash in another core's."""
    bridge = loaded_path(addon.roles["bridge"])
    ours = {os.path.realpath(each.folder) for each in (addon, holder)}
    if bridge and os.path.dirname(bridge) not in ours:
        raise ProviderError(
            "foreign-bridge",
            f"Another ONNX Runtime in this process has loaded {bridge}, and CUDA can serve only one.",
            "Do not import onnxruntime in this process, or make the CUDA session before you do.",
        )


def _append(handle: Handle, options: dict[str, str]) -> dict[str, str]:
    try:
        cuda = own("CUDAProviderOptions", api.CreateCUDAProviderOptions(OUT))
        api.UpdateCUDAProviderOptions(cuda, list(options), list(options.values()), len(options))
        if stream := int(options.get("user_compute_stream", "0")):
            api.UpdateCUDAProviderOptionsWithValue(cuda, "user_compute_stream", stream)
        api.SessionOptionsAppendExecutionProvider_CUDA_V2(handle, cuda)
    except CORE_ERRORS as error:
        raise ProviderError(
            "start", f"The CUDA provider did not start: {error}", "Check the provider's options."
        ) from None
    settled = take_text(api.GetCUDAProviderOptionsAsString(cuda, core().allocator, OUT))
    return dict(pair.partition("=")[::2] for pair in settled.split(";") if pair)
