"""Turns flags, pins and targets into one frozen plan a wheel. No I/O happens here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .catalog import Archive, Catalog, Target
from .errors import UsageError, unknown

DEFAULT_CUDA = 13
BASE_NAME = "ortgpu"
LICENCE_ROLES = ("license", "notices")


@dataclass(frozen=True)
class Request:
    targets: Sequence[str] = ()
    cuda: Sequence[str] = ()
    addon_source: str | None = None


@dataclass(frozen=True)
class Plan:
    name: str
    version: str
    target: Target
    platform: str
    archive: Archive
    libraries: tuple[str, ...]
    """Roles of the archive's members that the wheel holds."""
    headers: Archive | None = None
    """Set for a base wheel, the only kind that is compiled."""
    nvidia: Mapping[str, str] = field(default_factory=dict)
    nvidia_mb: Mapping[str, int] = field(default_factory=dict)
    addon_source: str | None = None
    """Where `ortgpu install` will look."""

    @property
    def is_base(self) -> bool:
        return self.headers is not None

    @property
    def tag(self) -> str:
        return f"{'cp311-abi3' if self.is_base else 'py3-none'}-{self.platform}"

    @property
    def stem(self) -> str:
        return f"{self.name.replace('-', '_')}-{self.version}"

    @property
    def filename(self) -> str:
        return f"{self.stem}-{self.tag}.whl"

    @property
    def folder(self) -> str:
        """Where the libraries go. Each add-on has its own, so that no two wheels own one file."""
        return "ortgpu/libs" if self.is_base else f"ortgpu_addons/{self.name.replace('-', '_')}"


def make(request: Request, catalog: Catalog, host: str) -> list[Plan]:
    """Each target's base comes before its add-ons, which are verified with it."""
    targets = _targets(request.targets or [host], catalog)
    majors = _majors(request.cuda, catalog)
    for major in majors if request.cuda else ():
        _check_cuda(major, targets, "all" in _words(request.targets), catalog)
    plans = []
    for target in targets:
        plans.append(replace(_base(target, catalog), addon_source=request.addon_source))
        plans += [_addon(target, major, catalog) for major in majors if major in target.cuda]
    return plans


def _words(values: Sequence[str]) -> list[str]:
    """Flags may repeat or hold a list with commas, in any letter case."""
    return list(dict.fromkeys(word.strip().lower() for value in values for word in value.split(",")))


def _targets(values: Sequence[str], catalog: Catalog) -> list[Target]:
    names = _words(values)
    for name in names:
        if name != "all" and name not in catalog.targets:
            raise unknown("target", name, [*catalog.targets, "all"])
    return [target for name, target in catalog.targets.items() if name in names or "all" in names]


def _majors(values: Sequence[str], catalog: Catalog) -> list[int]:
    words = _words(values) or [str(DEFAULT_CUDA)]
    choices = [*map(str, catalog.nvidia), "none"]
    for word in words:
        if word not in choices:
            raise unknown("CUDA version", word, choices)
    if "none" in words and len(words) > 1:
        raise UsageError("--cuda none was given together with a CUDA version", "Give one or the other.")
    return [int(word) for word in words if word != "none"]


def _check_cuda(major: int, targets: list[Target], everything: bool, catalog: Catalog) -> None:
    lacking = [target.name for target in targets if major not in target.cuda]
    if lacking and not everything:
        having = ", ".join(name for name, target in catalog.targets.items() if major in target.cuda)
        raise UsageError(
            f"there is no CUDA {major} add-on for {', '.join(lacking)}",
            f"Use --cuda none, or one of these targets: {having}.",
        )


def _pinned(name: str, catalog: Catalog) -> Archive:
    if name not in catalog.archives:
        raise UsageError(f"the pins have no archive {name!r}", "Add it, or choose another target.")
    return catalog.archives[name]


def _base(target: Target, catalog: Catalog) -> Plan:
    archive = _pinned(target.archive, catalog)
    libraries = tuple(role for role in archive.members if role not in ("cuda", *LICENCE_ROLES))
    headers = _pinned("headers", catalog)
    return Plan(BASE_NAME, catalog.version, target, target.platform, archive, libraries, headers)


def _addon(target: Target, major: int, catalog: Catalog) -> Plan:
    addon = target.cuda[major]
    own_core = () if addon.archive == target.archive else ("core",)
    return Plan(
        name=f"{BASE_NAME}-cuda{major}",
        version=catalog.version,
        target=target,
        platform=addon.platform,
        archive=_pinned(addon.archive, catalog),
        libraries=(*own_core, "bridge", "cuda"),
        nvidia={name: wheel for name, wheel in catalog.nvidia[major].items() if name not in addon.without},
        nvidia_mb={
            name: size for name, size in catalog.nvidia_mb[major].items() if name not in addon.without
        },
    )
