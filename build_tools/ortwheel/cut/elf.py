"""An ELF provider. The segment with the kernels is split in two, around the part that is left out."""

import struct
from typing import Any, BinaryIO

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from ..errors import CutError
from .fatbin import Data
from .layout import Shrunk, round_up

_RELOCATION = struct.Struct("<QIIq")
_WORD = struct.Struct("<Q")


class Elf:
    def __init__(self, file: BinaryIO, data: Data) -> None:
        try:
            elf: Any = ELFFile(file)
            self._sections, self._segments = list(elf.iter_sections()), list(elf.iter_segments())
        except ELFError as error:
            raise CutError(0, f"it is no readable ELF file ({error})") from None
        self._elf, self._data = elf, data
        self._kernels = kernels = elf.get_section_by_name(".nv_fatbin")
        if elf.elfclass != 64 or not elf.little_endian or kernels is None:
            raise CutError(0, "it is no 64-bit little-endian library with a .nv_fatbin section")
        self.section = range(kernels["sh_offset"], kernels["sh_offset"] + kernels["sh_size"])
        self.address: int = kernels["sh_addr"]

    def references(self) -> dict[int, int]:
        found = {}
        for table in (each for each in self._sections if each["sh_type"] == "SHT_RELA"):
            for index, (place, _, symbol, addend) in enumerate(_RELOCATION.iter_unpack(table.data())):
                if not symbol and 0 <= addend - self.address < len(self.section):
                    found[table["sh_offset"] + index * _RELOCATION.size + 16] = addend
                    # The linker may also have written the address where the loader will put it.
                    for offset in self._elf.address_offsets(place, _WORD.size):
                        if _WORD.unpack_from(self._data, offset) == (addend,):
                            found[offset] = addend
        return found

    def shrink(self, used: int) -> Shrunk:
        rows = [each.header.copy() for each in self._segments]
        [load] = [
            row
            for row in rows
            if row["p_type"] == "PT_LOAD" and 0 <= self.section.start - row["p_offset"] < row["p_filesz"]
        ]
        page = max(load["p_align"], 0x1000)
        hole = range(round_up(self.section.start + used, page), self.section.stop // page * page)
        # The table of segments can't grow. A note's row is of no use to the loader, and the note stays.
        notes = [index for index, row in enumerate(rows) if row["p_type"] == "PT_NOTE"]
        if not hole or not notes:
            return Shrunk(range(self.section.stop, self.section.stop), {}, len(self._data))
        del rows[notes[-1]]
        rest, skipped = load.copy(), hole.stop - load["p_offset"]
        for key in ("p_offset", "p_vaddr", "p_paddr"):
            rest[key] += skipped
        for key in ("p_filesz", "p_memsz"):
            rest[key] -= skipped
            load[key] = hole.start - load["p_offset"]
        rows.insert(rows.index(load) + 1, rest)

        def moved(offset: int) -> int:
            return offset - len(hole) if offset >= hole.stop else offset

        for row in rows:
            row["p_offset"] = moved(row["p_offset"])
        elf = self._elf
        patches = {
            0x28: _WORD.pack(moved(elf["e_shoff"])),
            elf["e_phoff"]: b"".join(map(elf.structs.Elf_Phdr.build, rows)),
        }
        for index, section in enumerate(self._sections):
            size = used if section.header == self._kernels.header else section["sh_size"]
            place = elf["e_shoff"] + index * elf["e_shentsize"] + 0x18
            patches[place] = struct.pack("<2Q", moved(section["sh_offset"]), size)
        return Shrunk(hole, patches, len(self._data))
