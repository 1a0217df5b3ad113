"""NVIDIA's fatbin containers: each holds one source file's kernels, compiled for several GPUs.

The format is not published, so whatever is not known here is refused.
"""

import mmap
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import lz4.block
import zstandard

from ..errors import CutError

Data = bytes | mmap.mmap

HEADER = struct.Struct("<IHHQ")
"""Magic, version, the header's size, and that of the entries."""
MAGIC, VERSION = 0xBA55ED50, 1
ALIGNMENT = 8

_ENTRY = struct.Struct("<HHIQI8xI8xQ8xQ")
_ENTRY_VERSION = 0x101
_PTX, _CUBIN = 1, 2
_LZ4, _ZSTD = 0x2000, 0x8000
_THIS_GENERATION_ONLY = 0x100000
"""As in sm_90a."""
_THIS_FAMILY_ONLY = 0x200000
"""As in sm_120f."""
_KNOWN_FLAGS = 0xFF | _LZ4 | _ZSTD | _THIS_GENERATION_ONLY | _THIS_FAMILY_ONLY | 0x1000000
_LARGEST = 1 << 30


@dataclass(frozen=True)
class Entry:
    start: int
    end: int
    is_ptx: bool
    generation: int
    flags: int
    payload: slice
    size: int
    """Of the payload, unpacked."""

    def runs_on(self, generation: int) -> bool:
        if self.flags & _THIS_GENERATION_ONLY:
            return generation == self.generation
        any_family = self.is_ptx and not self.flags & _THIS_FAMILY_ONLY
        return self.generation <= generation and (any_family or self.generation // 10 == generation // 10)

    def checksum(self, data: Data) -> int:
        """The CRC-32 of the code, as the driver loads it."""
        code = data[self.payload]
        try:
            if self.flags & _ZSTD:
                with zstandard.ZstdDecompressor().stream_reader(code) as stream:
                    code = stream.read(self.size + 1)
            elif self.flags & _LZ4:
                code = lz4.block.decompress(code, self.size)
        except (zstandard.ZstdError, lz4.block.LZ4BlockError) as error:
            raise CutError(self.start, f"an entry does not unpack ({error})") from None
        if len(code) != self.size:
            raise CutError(self.start, f"an entry unpacks to {len(code)} bytes, not {self.size}")
        return zlib.crc32(code)


@dataclass(frozen=True)
class Container:
    start: int
    entries: tuple[Entry, ...]

    def serving(self, generation: int) -> list[Entry]:
        """What the driver would take on that GPU: the newest machine code, else the newest PTX."""
        usable = [
            (not each.is_ptx, each.generation, each) for each in self.entries if each.runs_on(generation)
        ]
        best = max((row[:2] for row in usable), default=None)
        return [row[2] for row in usable if row[:2] == best]


def containers(data: Data, start: int, end: int) -> Iterator[Container]:
    if end > len(data):
        raise CutError(start, "the kernels' section is longer than the file")
    while start < end:
        if not any(data[start : min(start + ALIGNMENT, end)]):
            start += ALIGNMENT
            continue
        if start + HEADER.size > end:
            raise CutError(start, "a container's header is cut short")
        magic, version, header_size, size = HEADER.unpack_from(data, start)
        if magic != MAGIC:
            raise CutError(start, "no container starts here")
        if (version, header_size) != (VERSION, HEADER.size):
            raise CutError(
                start, f"a container has the unknown version {version} ({header_size}-byte header)"
            )
        stop = start + HEADER.size + size
        if stop > end or size % ALIGNMENT:
            raise CutError(start, f"a container has the impossible size {size}")
        yield Container(start, tuple(_entries(data, start + HEADER.size, stop)))
        start = stop


def _entries(data: Data, start: int, end: int) -> Iterator[Entry]:
    while start < end:
        if start + _ENTRY.size > end:
            raise CutError(start, "an entry's header is cut short")
        kind, version, header_size, padded, packed, generation, flags, size = _ENTRY.unpack_from(data, start)
        if kind not in (_PTX, _CUBIN) or version != _ENTRY_VERSION or flags & ~_KNOWN_FLAGS:
            raise CutError(
                start, f"an entry is of an unknown kind ({kind}, version {version:#x}, {flags:#x})"
            )
        if not flags & (_LZ4 | _ZSTD):
            packed = size = padded
        body, stop = start + header_size, start + header_size + padded
        fits = header_size >= _ENTRY.size and stop <= end and (stop - start) % ALIGNMENT == 0
        if not (fits and 0 < packed <= padded and 0 < size <= _LARGEST):
            raise CutError(start, "an entry has an impossible size")
        yield Entry(start, stop, kind == _PTX, generation, flags, slice(body, body + packed), size)
        start = stop
