"""`pins.toml` and `targets.toml` as frozen values."""

import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .errors import UsageError
from .resources import PACKAGING
from .settings import read_toml

FORMAT = 1
REGISTRIES = ("pypi", "conda-forge")
SOURCED = "source"
"""The registry of an archive that is put together from a build's sources. Its members are cached."""
EXTRAS = ("tensorrt", "migraphx", "openvino")
"""Providers that only such an archive can have."""


@dataclass(frozen=True)
class Origin:
    """Where a file came from."""

    file: str
    version: str
    sha256: str | None
    member: str
    member_sha256: str
    purl: str | None = None
    address: str | None = None


@dataclass(frozen=True)
class Member:
    path: str
    size: int
    sha256: str
    origin: Origin | None = None
    needs: tuple[str, ...] = ()
    """Libraries that it links to, and that neither the system nor a required wheel is sure to have."""

    def __post_init__(self) -> None:
        _check_pin(self.path, self.size, self.sha256)


@dataclass(frozen=True)
class Archive:
    name: str
    registry: str
    project: str
    version: str
    file: str
    size: int
    sha256: str
    members: Mapping[str, Member]
    cuda: int | None = None
    generations: tuple[int, ...] = ()
    ptx: tuple[int, ...] = ()
    """Generations that it has PTX for, which the driver can compile for any later GPU."""

    def __post_init__(self) -> None:
        _check_pin(self.file, self.size, self.sha256)
        if self.registry not in (*REGISTRIES, SOURCED):
            raise ValueError(
                f"the registry of {self.name} is {self.registry!r}, not {' or '.join(REGISTRIES)}"
            )

    @property
    def core_version(self) -> str:
        return ".".join(self.version.split(".")[:3])

    def origin(self, role: str) -> Origin:
        member = self.members[role]
        purl = f"pkg:{'pypi' if self.registry == 'pypi' else 'conda'}/{self.project}@{self.version}"
        return member.origin or Origin(self.file, self.version, self.sha256, member.path, member.sha256, purl)

    def serves(self, generation: int) -> bool:
        same_family = [each for each in self.generations if each // 10 == generation // 10]
        return any(each <= generation for each in (*same_family, *self.ptx))


def _check_pin(name: object, size: object, sha256: str) -> None:
    # A hash becomes a file's name in the cache.
    if not (isinstance(name, str) and isinstance(size, int) and re.fullmatch("[0-9a-f]{64}", sha256)):
        raise ValueError(f"{name} needs a size in bytes and a sha256 of 64 lower-case hex digits")


@dataclass(frozen=True)
class Addon:
    archive: str
    platform: str
    without: tuple[str, ...] = ()


@dataclass(frozen=True)
class Target:
    name: str
    system: str
    machine: str
    binary_format: str
    platform: str
    zig: str
    archive: str
    providers: tuple[str, ...]
    minimum_proof: Mapping[str, str]
    cuda: Mapping[int, Addon]
    runner: Mapping[str, str]
    library_names: Mapping[str, str]
    extras: Addon | None = None
    sourced: bool = False
    """Whether a build's own sources have replaced what targets.toml says."""

    def shares_core(self, addon: Addon) -> bool:
        """Only on Linux can the base's core be shown another folder."""
        return addon.archive == self.archive and self.system == "Linux"


@dataclass(frozen=True)
class Catalog:
    version: str
    archives: Mapping[str, Archive]
    targets: Mapping[str, Target]
    nvidia: Mapping[int, Mapping[str, str]]
    nvidia_mb: Mapping[int, Mapping[str, int]]
    nvidia_optional: Mapping[int, Sequence[str]] = field(default_factory=dict)
    gpus: Mapping[str, int] = field(default_factory=dict)


def load(pins_file: Path | None = None) -> Catalog:
    pins_file = pins_file or PACKAGING / "pins.toml"
    pins, data = _read(pins_file), _read(PACKAGING / "targets.toml")
    try:
        archives = {name: _archive(name, row) for name, row in pins["archives"].items()}
        version = pins["version"]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"{pins_file} is not a pins file: {error}", "See docs/building.md.") from None
    targets = {name: _target(name, row, data["library_names"]) for name, row in data["targets"].items()}
    nvidia, sizes, optional = (
        {int(major): row for major, row in data[key].items()}
        for key in ("nvidia", "nvidia_mb", "nvidia_optional")
    )
    gpus = {name: int(generation) for generation, names in data["gpus"].items() for name in names}
    return Catalog(version, archives, targets, nvidia, sizes, optional, gpus)


def host() -> str:
    """This machine, named as targets are. It need not be one of them."""
    system = {"Darwin": "macos"}.get(platform.system(), platform.system().lower())
    machine = platform.machine().lower()
    return f"{system}-{'x86_64' if machine == 'amd64' else machine}"


def _read(path: Path) -> dict[str, Any]:
    data = read_toml(path)
    if data.get("format") != FORMAT:
        raise UsageError(
            f"{path} has format {data.get('format')!r}, not {FORMAT}",
            f"It needs the line `format = {FORMAT}`. A higher format needs a newer ortwheel.",
        )
    return data


def _archive(name: str, row: dict[str, Any]) -> Archive:
    if row["registry"] == SOURCED:
        raise ValueError(f"the registry of {name} is {SOURCED!r}, not {' or '.join(REGISTRIES)}")
    members = {role: Member(**member) for role, member in row["members"].items()}
    return Archive(
        name,
        **{**row, "members": members, **{key: tuple(row.get(key, ())) for key in ("generations", "ptx")}},
    )


def _target(name: str, row: dict[str, Any], library_names: dict[str, dict[str, str]]) -> Target:
    addons = {
        int(major): Addon(
            addon["archive"], addon.get("platform", row["platform"]), tuple(addon.get("without", ()))
        )
        for major, addon in row.get("cuda", {}).items()
    }
    fields: dict[str, Any] = {**row, "providers": tuple(row["providers"]), "cuda": addons}
    return Target(name, library_names=library_names[row["binary_format"]], **fields)
