"""Starts the CoreML provider."""

from . import _manifest
from ._core import api
from ._errors import CORE_ERRORS, ProviderError
from ._native import Handle
from ._options import SessionOptions


def check() -> None:
    if "coreml" not in _manifest.base().providers:
        raise _manifest.not_here("CoreML is for macOS, and this is {}.")


def start(options: dict[str, str], settings: SessionOptions) -> tuple[Handle, dict[str, str]]:
    check()
    handle = settings._build()
    try:
        api.SessionOptionsAppendExecutionProvider(
            handle, "CoreML", list(options), list(options.values()), len(options)
        )
    except CORE_ERRORS as error:
        raise ProviderError(
            "start", f"CoreML did not start: {error}", "Check the provider's options."
        ) from None
    return handle, options
