"""Starts the CoreML provider."""

from . import _manifest
from ._core import api
from ._errors import CORE_ERRORS, ProviderError
from ._native import Handle
from ._options import SessionOptions


def check() -> None:
    base = _manifest.base()
    if "coreml" not in base.providers:
        raise ProviderError(
            "platform",
            f"CoreML is for macOS, and this is {base.target}.",
            f"Use: {', '.join(base.providers[::-1])}.",
        )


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
