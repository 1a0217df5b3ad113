"""From the `providers` argument to providers that have started, or to the reason why one can't."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from . import _manifest
from ._errors import CORE_ERRORS, ProviderError, ProviderWarning
from ._fields import switch
from ._native import Handle
from ._options import SessionOptions

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
DIRECTML, COREML = "DmlExecutionProvider", "CoreMLExecutionProvider"
SHORT_NAMES = {"cuda": CUDA, "directml": DIRECTML, "coreml": COREML, "cpu": CPU}
"""Best first."""
EXTRAS = {name.lower(): f"{name}ExecutionProvider" for name in ("Tensorrt", "MIGraphX", "OpenVINO")}
"""Only a builder's own runtime has these, and "auto" never picks one."""
AUTO = "auto"

Options = dict[str, str]
Providers = str | Sequence[str | tuple[str, dict[Any, Any]]] | None


class Backend(Protocol):
    """What starts one provider. Each function raises ProviderError if it can't."""

    def check(self) -> None:
        """Without loading a core."""

    def start(self, options: Options, settings: SessionOptions) -> tuple[Handle, Options]:
        """The settings, built, with the provider added and what it needs forced; and its options."""


def backend(name: str) -> Backend:
    """Imported late, so that a program on the CPU pays for none."""
    if name == CUDA:
        from ._cuda import provider

        return provider
    if name == DIRECTML:
        from . import _directml

        return _directml
    if name == COREML:
        from . import _coreml

        return _coreml
    for addon in _manifest.addons()[0]:
        if role := next((each for each in addon.providers if EXTRAS.get(each) == name), None):
            from ._extras import Extra

            return Extra(addon, role, name)
    from ._environment import get_all_providers

    cause = (
        f"ortgpu does not ship {name}." if name in get_all_providers() else f"Unknown Provider Type: {name}."
    )
    raise ProviderError("not-shipped", cause, f"Choose from: {AUTO}, {', '.join(SHORT_NAMES)}.")


def strict() -> bool:
    return switch("ORTGPU_STRICT")


def installed(among: dict[str, str] = SHORT_NAMES) -> list[str]:
    """The GPU providers that some installed wheel holds."""
    held = {name for each in (_manifest.base(), *_manifest.addons()[0]) for name in each.providers}
    return [name for short, name in among.items() if short in held and name != CPU]


def get_available_providers() -> list[str]:
    """The providers whose add-on, driver, GPU and library files check out, best first."""
    return [name for name in installed(EXTRAS | SHORT_NAMES) if _works(name)] + [CPU]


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
        if name.lower() == AUTO:
            # The key stays, as a sign that the program is content with the CPU.
            gpus = [CUDA] if switch("ORTGPU_AUTO_INSTALL") and _manifest.base().addon_majors else []
            for each in (AUTO, *gpus, *installed(), CPU):
                requested.setdefault(each, {})
            continue
        name = (SHORT_NAMES | EXTRAS).get(name.lower(), name)
        if name in requested and AUTO not in requested:
            warnings.warn(f"Duplicate provider '{name}' encountered, ignoring.", stacklevel=3)
        requested.setdefault(name, {str(key): str(value) for key, value in options.items()})
    return requested


def start(
    requested: dict[str, Options], settings: SessionOptions, use: Callable[[Handle], Handle] | None = None
) -> tuple[Handle, SessionOptions, dict[str, Options]]:
    """The built settings of the first provider that starts, or what `use` makes of them.

    Also returns the settings as they apply, and the providers in use.
    """
    problems: list[ProviderError] = []
    quiet = False
    for name, options in (requested or {CPU: {}}).items():
        if name == AUTO:
            quiet = True
            continue
        own = settings._copy()
        try:
            handle, options = (own._build(), {}) if name == CPU else backend(name).start(options, own)
            try:
                result = use(handle) if use else handle
            except CORE_ERRORS as error:
                raise explain(error, [name], starting=True) or error from None
        except ProviderError as problem:
            if name == CPU or (strict() and not quiet):
                raise
            problems += [] if quiet else [problem]
        else:
            if problems:
                warnings.warn("\n".join(map(str, problems)), ProviderWarning, stacklevel=5)
            return result, own, {name: options, CPU: {}}
    # One that we never ship is the least of the reasons.
    raise next((each for each in problems if each.code != "not-shipped"), problems[0])


def explain(error: Exception, providers: Iterable[str], *, starting: bool = False) -> ProviderError | None:
    if CUDA not in providers:
        return None
    from ._cuda import provider

    return provider.explain(error, starting=starting)
