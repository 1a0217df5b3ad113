"""From the `providers` argument to providers that have started, or to the reason why one can't."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, Protocol

from . import _manifest
from ._errors import ProviderError, ProviderWarning
from ._native import Handle
from ._options import SessionOptions

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
SHORT_NAMES = {"cpu": CPU, "cuda": CUDA}

Options = dict[str, str]
Providers = str | Sequence[str | tuple[str, dict[Any, Any]]] | None


class Backend(Protocol):
    """A module that starts one provider. Each function raises ProviderError if it can't."""

    def check(self) -> None:
        """Without loading a core."""

    def prepare(self, options: Options, settings: SessionOptions) -> None:
        """Load the core and libraries that the provider needs, and force the settings that it needs."""

    def append(self, handle: Handle, options: Options) -> Options:
        """Add the provider to built settings. Returns its options, with their defaults."""


def backend(name: str) -> Backend:
    if name == CUDA:
        from ._cuda import provider

        return provider
    raise ProviderError(
        "not-shipped",
        f"ortgpu does not ship {name}.",
        f"Choose from: {', '.join(SHORT_NAMES)}.",
    )


def get_available_providers() -> list[str]:
    """The providers whose add-on, driver, GPU and library files check out, best first."""
    names = [CUDA] if _manifest.addons()[0] else []
    return [name for name in names if _works(name)] + [CPU]


def _works(name: str) -> bool:
    try:
        backend(name).check()
    except ProviderError:
        return False
    return True


def normalise(providers: Providers, provider_options: Sequence[dict[Any, Any]] | None) -> dict[str, Options]:
    """Official names in the order asked for, each with its options as text."""
    providers = [providers] if isinstance(providers, str) else providers
    if providers is None:
        return {}
    if not isinstance(providers, Sequence):
        raise ValueError("'providers' should be a sequence.")
    entries: Sequence[Any] = providers
    if provider_options is not None:
        if not isinstance(provider_options, Sequence):
            raise ValueError("'provider_options' should be a sequence.")
        if len(provider_options) != len(providers):
            raise ValueError("'providers' and 'provider_options' should be the same length.")
        entries = list(zip(providers, provider_options, strict=True))
    requested: dict[str, Options] = {}
    for entry in entries:
        match entry:
            case str(name):
                options: dict[Any, Any] = {}
            case tuple((str(name), dict(options))):
                pass
            case _:
                raise ValueError(f"a provider is a name, or a tuple of a name and a dict, not {entry!r}")
        name = SHORT_NAMES.get(name.lower(), name)
        if name in requested:
            warnings.warn(f"Duplicate provider '{name}' encountered, ignoring.", stacklevel=3)
        requested.setdefault(name, {str(key): str(value) for key, value in options.items()})
    return requested


def start(requested: dict[str, Options], settings: SessionOptions) -> tuple[Handle, dict[str, Options]]:
    """Built settings with the providers added, and the providers in use."""
    problems: list[ProviderError] = []
    prepared = {}
    for name, options in requested.items():
        if name == CPU:
            break  # It takes every node, so nothing after it would run.
        try:
            backend(name).prepare(options, settings)
            prepared[name] = options
        except ProviderError as problem:
            problems.append(problem)
    handle = settings._build()
    active = {}
    for name, options in prepared.items():
        try:
            active[name] = backend(name).append(handle, options)
        except ProviderError as problem:
            problems.append(problem)
    if problems:
        strict = os.environ.get("ORTGPU_STRICT", "0") not in ("", "0")
        if strict or not (active or CPU in requested):
            raise problems[-1]
        warnings.warn("\n".join(map(str, problems)), ProviderWarning, stacklevel=4)
    return handle, {**active, CPU: {}}
