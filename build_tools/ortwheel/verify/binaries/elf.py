"""ELF, read with pyelftools, which seeks where LIEF would hold a provider in memory several times."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from ..report import Failed
from .binary import Binary, Release

_EXECUTE = 1
_TABLES = {
    ".dynstr": "DT_STRTAB",
    ".dynsym": "DT_SYMTAB",
    ".gnu.version": "DT_VERSYM",
    ".gnu.version_r": "DT_VERNEED",
}


def read(path: Path) -> Binary:
    try:
        with path.open("rb") as file:
            return _read(ELFFile(file))
    except (ELFError, StopIteration, AttributeError, ValueError) as error:
        raise Failed(f"{path.name} is not a readable ELF library: {error!r}") from None


def _read(elf: Any) -> Binary:
    tags = list(next(elf.iter_segments("PT_DYNAMIC")).iter_tags())
    needed = tuple(tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED")
    symbols = elf.get_section_by_name(".dynsym").iter_symbols()
    table = elf.get_section_by_name(".gnu.version_r")
    versions = [(need.name, each) for need, uses in (table.iter_versions() if table else ()) for each in uses]
    minimums: dict[str, Release] = {}
    for _, version in versions:
        if match := re.fullmatch(r"(GLIBC|GLIBCXX|CXXABI)_([\d.]+)", version.name):
            minimums[match[1]] = max(minimums.get(match[1], ()), tuple(map(int, match[2].split("."))))
    return Binary(
        format="elf",
        machine=elf["e_machine"].removeprefix("EM_").lower(),
        needed=needed,
        exports=frozenset(symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"),
        minimums=minimums,
        hazards=tuple(_hazards(elf, tags)),
        damage=tuple(_damage(elf, tags, needed, versions)),
    )


def _hazards(elf: Any, tags: list[Any]) -> Iterator[str]:
    stacks = list(elf.iter_segments("PT_GNU_STACK"))
    if not stacks or stacks[0]["p_flags"] & _EXECUTE:
        yield "asks for an executable stack"
    for tag in tags:
        for folder in (getattr(tag, "runpath", "") or getattr(tag, "rpath", "")).split(":"):
            if folder and not folder.startswith("$ORIGIN"):
                yield f"searches {folder} (RPATH)"


def _damage(elf: Any, tags: list[Any], needed: tuple[str, ...], versions: list[Any]) -> Iterator[str]:
    """What a patcher gets wrong, and the loader only meets on a user's machine."""
    for library, version in versions:
        if library not in needed:
            yield f"its version table names {library}, which it does not link to"
        if version["vna_hash"] != _hash(version.name):
            yield f"its version table has a wrong hash for {version.name}"
    addresses = {tag["d_tag"]: tag["d_val"] for tag in tags}
    for name, tag in _TABLES.items():
        section = elf.get_section_by_name(name)
        if section and next(elf.address_offsets(addresses.get(tag, -1)), None) != section["sh_offset"]:
            yield f"the loader would not find {name} where it is"


def _hash(name: str) -> int:
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ (value & 0xF0000000) >> 24) & 0x0FFFFFFF
    return value
