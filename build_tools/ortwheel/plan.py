"""Turns flags, pins and targets into one frozen plan a wheel. No I/O happens here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from . import gpus
from .catalog import Archive, Catalog, Target
from .errors import UsageError, unknown
from .profile import Profile

DEFAULT_CUDA = 13
BASE_NAME = "ortgpu"
LICENCE_ROLES = ("license", "notices")


@dataclass(frozen=True)
class Request:
    targets: Sequence[str] = ()
    cuda: Sequence[str] = ()
    addon_source: str | None = None
    gpus: Sequence[str] = ()
    profiles: Sequence[Profile] = ()
    name: str | None = None
    version: str | None = None


@dataclass(frozen=True)
class Cut:
    generations: tuple[int, ...]
    profile: Profile | None = None

    @property
    def suffix(self) -> str:
        parts = [f"sm{each}" for each in self.generations]
        return "-".join([*parts, *(["for", self.profile.name] if self.profile else [])])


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
    cut: Cut | None = None

    @property
    def is_base(self) -> bool:
        return self.headers is not None

    @property
    def roles(self) -> tuple[str, ...]:
        """All that is taken from the archive."""
        return self.libraries + LICENCE_ROLES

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
    recorded = request.profiles
    targets = _targets(request.targets or [each.target for each in recorded] or [host], catalog)
    majors = _majors(request.cuda or [str(each.cuda) for each in recorded], catalog)
    everything = "all" in words(request.targets)
    for major in majors if request.cuda else ():
        _check_cuda(major, targets, everything, catalog)
    addons = [
        _addon(target, major, catalog) for target in targets for major in majors if major in target.cuda
    ]
    if request.gpus or recorded:
        addons = _cuts(addons, request, everything, catalog)
    plans = []
    for target in targets:
        plans.append(replace(_base(target, catalog), addon_source=request.addon_source))
        plans += [each for each in addons if each.target == target]
    return plans


def words(values: Sequence[str]) -> list[str]:
    """Flags may repeat or hold a list with commas, in any letter case."""
    return list(dict.fromkeys(word.strip().lower() for value in values for word in value.split(",")))


def _targets(values: Sequence[str], catalog: Catalog) -> list[Target]:
    names = words(values)
    for name in names:
        if name != "all" and name not in catalog.targets:
            raise unknown("target", name, [*catalog.targets, "all"])
    return [target for name, target in catalog.targets.items() if name in names or "all" in names]


def _majors(values: Sequence[str], catalog: Catalog) -> list[int]:
    given = words(values) or [str(DEFAULT_CUDA)]
    choices = [*map(str, catalog.nvidia), "none"]
    for word in given:
        if word not in choices:
            raise unknown("CUDA version", word, choices)
    if "none" in given and len(given) > 1:
        raise UsageError("--cuda none was given together with a CUDA version", "Give one or the other.")
    return [int(word) for word in given if word != "none"]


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


def _cuts(addons: list[Plan], request: Request, everything: bool, catalog: Catalog) -> list[Plan]:
    """Under `--target all`, a generation need only exist on some target."""
    if not addons:
        raise UsageError(
            "--gpu and --profile cut a CUDA add-on, and this build has none",
            "Leave them out, or change --cuda or --target.",
        )
    plans = []
    for word in words(request.gpus):
        if word == "full":
            plans += addons
        elif word == "all":
            plans += [_cut(addon, Cut((each,))) for addon in addons for each in addon.archive.generations]
        else:
            cut = Cut(tuple(sorted({gpus.generation(each, catalog.gpus) for each in word.split("+")})))
            able = [addon for addon in addons if all(map(addon.archive.serves, cut.generations))]
            if len(able) < (1 if everything else len(addons)):
                raise _no_code(next(addon for addon in addons if addon not in able), cut)
            plans += [_cut(addon, cut) for addon in able]
    asked = {generation for plan in plans if plan.cut for generation in plan.cut.generations}
    plans += [_for_profile(each, addons, asked, catalog) for each in request.profiles]
    unique = {plan.filename: plan for plan in plans}
    if clash := next((plan for plan in plans if plan != unique[plan.filename]), None):
        raise UsageError(
            f"two profiles would both become {clash.name}",
            "Join them with `ortgpu profile merge`, or rename one.",
        )
    return list(unique.values())


def _cut(addon: Plan, cut: Cut) -> Plan:
    return replace(addon, name=f"{addon.name}-{cut.suffix}", cut=cut)


def _no_code(addon: Plan, cut: Cut) -> UsageError:
    archive = addon.archive
    lacking = ", ".join(f"sm{each}" for each in cut.generations if not archive.serves(each))
    having = [f"sm{each}" for each in archive.generations] + [f"PTX from sm{each} on" for each in archive.ptx]
    return UsageError(
        f"upstream's CUDA {archive.cuda} provider for {addon.target.name} has no code for {lacking}",
        f"It has: {', '.join(having)}. Another --cuda may have more.",
    )


def _for_profile(profile: Profile, addons: list[Plan], asked: set[int], catalog: Catalog) -> Plan:
    again = "Record it again with the add-on, and on the GPU, that it is for."
    recorded = f"the profile {profile.name} was recorded"
    addon = next(
        (a for a in addons if (a.target.name, a.archive.cuda) == (profile.target, profile.cuda)), None
    )
    if not addon:
        raise UsageError(
            f"{recorded} with CUDA {profile.cuda} on {profile.target}, which this build leaves out",
            "Leave --target and --cuda out: the profile sets them.",
        )
    if profile.provider_sha256 != addon.archive.members["cuda"].sha256:
        raise UsageError(
            f"{recorded} with core {profile.core_version} (provider {profile.provider_sha256[:8]}), and this "
            f"build has {addon.archive.core_version} (provider {addon.archive.members['cuda'].sha256[:8]})",
            again,
        )
    if asked and profile.generation not in asked:
        raise UsageError(f"{recorded} on sm{profile.generation}, which --gpu does not name", again)
    cut = Cut((profile.generation,), profile)
    if not addon.archive.serves(profile.generation):
        raise _no_code(addon, cut)
    unused = [name for name in catalog.nvidia_optional[profile.cuda] if name not in profile.libraries]
    return replace(
        _cut(addon, cut),
        nvidia={name: wheel for name, wheel in addon.nvidia.items() if name not in unused},
        nvidia_mb={name: size for name, size in addon.nvidia_mb.items() if name not in unused},
    )
