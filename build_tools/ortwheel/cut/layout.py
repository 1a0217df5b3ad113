"""What the cut needs to know of a library, whatever its binary format."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Shrunk:
    """All offsets are those of the uncut file."""

    hole: range
    """The end of the kernels' section, which is left out of the file."""
    patches: Mapping[int, bytes]
    end: int


class Layout(Protocol):
    section: range
    """Where the containers are in the file."""
    address: int
    """Where they are in memory."""

    def references(self) -> dict[int, int]:
        """The offset of each word that holds an address in the section, and that address."""

    def shrink(self, used: int) -> Shrunk:
        """No address changes, so the host code needs no relinking."""


def round_up(value: int, step: int) -> int:
    return value + -value % step
