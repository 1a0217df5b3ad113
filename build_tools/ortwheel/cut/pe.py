"""A Windows provider. Microsoft's signature is removed, since the cut file is not what they signed."""

import struct
from typing import Any, BinaryIO

import pefile

from ..errors import CutError
from .fatbin import Data
from .layout import Shrunk, round_up

_SIGNATURE, _RELOCATIONS, _DEBUG = 4, 5, 6
_ADDRESS_64 = 10


class Pe:
    def __init__(self, file: BinaryIO, data: Data) -> None:
        try:
            self._pe = pe = pefile.PE(data=data, fast_load=True)
            pe.parse_data_directories([_RELOCATIONS, _DEBUG])
        except pefile.PEFormatError as error:
            raise CutError(0, f"it is no readable PE file ({error})") from None
        self._size = len(data)
        self._kernels = kernels = next((each for each in pe.sections if each.Name == b".nv_fatb"), None)
        if kernels is None:
            raise CutError(0, "it has no .nv_fatb section")
        self.section = range(kernels.PointerToRawData, kernels.PointerToRawData + kernels.SizeOfRawData)
        self.address: int = pe.OPTIONAL_HEADER.ImageBase + kernels.VirtualAddress

    def references(self) -> dict[int, int]:
        pe = self._pe
        blocks = getattr(pe, "DIRECTORY_ENTRY_BASERELOC", ())
        places = [each.rva for block in blocks for each in block.entries if each.type == _ADDRESS_64]
        words = {offset: pe.get_qword_from_offset(offset) for offset in map(pe.get_offset_from_rva, places)}
        return {
            offset: word for offset, word in words.items() if 0 <= word - self.address < len(self.section)
        }

    def shrink(self, used: int) -> Shrunk:
        """The loader fills what a section lacks in the file with zeros."""
        pe, header = self._pe, self._pe.OPTIONAL_HEADER
        kept = round_up(used, header.FileAlignment)
        hole = self.section[kept:]
        signature = header.DATA_DIRECTORY[_SIGNATURE]
        changes: list[tuple[Any, str, int]] = [
            (self._kernels, "SizeOfRawData", kept),
            (header, "CheckSum", 0),
            (signature, "VirtualAddress", 0),
            (signature, "Size", 0),
        ]
        for row in (*pe.sections, *(each.struct for each in getattr(pe, "DIRECTORY_ENTRY_DEBUG", ()))):
            if row.PointerToRawData >= self.section.stop:
                changes.append((row, "PointerToRawData", row.PointerToRawData - len(hole)))
        patches = {
            row.get_field_absolute_offset(key): struct.pack("<I", value) for row, key, value in changes
        }
        return Shrunk(hole, patches, signature.VirtualAddress or self._size)
