"""Host memory that a device can copy to and from by itself, in pools with a bound.

It is ordinary memory that we pin. The driver's own would not be a forked child's to read and write, nor
outlast a reset of the device.
"""

import mmap
from collections import deque
from typing import NamedTuple

import numpy as np

from .._base import env
from .._base.state import state
from .memory import Device, Lease


class PinnedBlock:
    def __init__(self, device: Device, size: int) -> None:
        self.size = size
        self.forks = state.forks
        self._device = device
        # Whole pages, as two pinned ranges may not share one.
        self._memory = np.empty(size + mmap.PAGESIZE, np.uint8)
        start = self._memory.ctypes.data
        self.address: int = start + -start % mmap.PAGESIZE
        device.pin(self.address, size)

    def unpin(self) -> None:
        self._device.unpin(self.address)


class PinnedPool:
    """Blocks whose sizes are powers of two. Pinning is slow, so one is unpinned only to make room."""

    def __init__(self, limit: int) -> None:
        self._room = limit
        self._spare: list[PinnedBlock] = []
        self._returned: deque[PinnedBlock] = deque()
        """A lease may be dropped at any moment, so it takes no lock."""
        self._lock = state.new_lock()

    def take(self, device: Device, needed: int) -> Lease[PinnedBlock] | None:
        """None if the bound or the system allows no more."""
        size = 1 << (needed - 1).bit_length()
        with self._lock:
            block = self._take_spare(size) or self._make(device, size)
        if not block:
            return None
        return Lease(block, self._returned)

    def _take_spare(self, size: int) -> PinnedBlock | None:
        while self._returned:
            self._spare.append(self._returned.popleft())
        # Before Linux 5.9, a fork can part this process's pages from those that the device knows.
        for block in [each for each in self._spare if each.forks != state.forks]:
            self._discard(block)
        for block in reversed(self._spare):
            if block.size == size:
                self._spare.remove(block)
                return block
        return None

    def _make(self, device: Device, size: int) -> PinnedBlock | None:
        if self._room + sum(block.size for block in self._spare) < size:
            return None
        while self._room < size:
            self._discard(self._spare[0])
        try:
            block = PinnedBlock(device, size)
        except (MemoryError, RuntimeError):
            # A refusal is slow too, so the pool stops growing past it.
            self._room = size - 1
            return None
        self._room -= size
        return block

    def _discard(self, block: PinnedBlock) -> None:
        block.unpin()
        self._spare.remove(block)
        self._room += block.size


class Pools(NamedTuple):
    staging: PinnedPool
    """For the time of one copy. Outputs that a program keeps can't use it up."""
    medium_outputs: PinnedPool
    """A small pool of their own, so that a program that keeps them all pins little, and leaves the rest."""
    large_outputs: PinnedPool


def pools() -> Pools:
    # Two threads may get here at once, and a pool that is dropped would free memory that is still pinned.
    if not state.pinned_pools:
        limit = env.pinned_megabytes() << 20
        staging, medium = limit // 4, limit // 32
        state.pinned_pools.append(Pools(*map(PinnedPool, (staging, medium, limit - staging - medium))))
    made: Pools = state.pinned_pools[0]
    return made
