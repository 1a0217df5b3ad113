from collections.abc import Mapping
from dataclasses import dataclass, field

Release = tuple[int, ...]


@dataclass(frozen=True)
class Binary:
    format: str
    machine: str
    needed: tuple[str, ...]
    """Libraries that it links to, delay-loaded ones too."""
    exports: frozenset[str]
    minimums: Mapping[str, Release] = field(default_factory=dict)
    """The oldest release that will do, of each part of the system: GLIBC, GLIBCXX, Windows, macOS."""
    hazards: tuple[str, ...] = ()
    damage: tuple[str, ...] = ()
