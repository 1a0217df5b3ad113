"""Copies between the host and a device. Large ones go through pinned memory, on several threads.

The driver copies ordinary memory on one thread, at a fraction of the bus's speed. Each function here is
called inside `with device`, and makes the driver's own copy if there is no pinned memory to be had.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from threading import Lock, Thread

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._native import LARGE
from . import pinned
from .memory import Device

LANES = 4
"""How many threads share a download."""
ROUND = 32 << 20
"""The most pinned memory that one upload takes."""
MEDIUM = 256 << 10
"""The size from which an output arrives sooner in pinned memory, counting the time to take it from a pool."""
PIECE = 2 << 20
WORTHWHILE = LANES * PIECE
"""The size from which threads download to ordinary memory faster than the driver does."""


def _cpu_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def upload(device: Device, destination: int, source: int, size: int, stream: int) -> None:
    """Queue a copy from the host. The source must last until the stream has done it."""
    lease = size >= LARGE and pinned.pools().staging.take(device, min(size, ROUND))
    if not lease:
        device.copy(destination, source, size, stream)
        return
    helpers = _cpu_count() - 1
    for start in range(0, size, ROUND):
        length = min(ROUND, size - start)
        try:
            device.copy_through(
                destination + start, lease.block.address, source + start, length, stream, helpers
            )
        finally:
            device.wait(stream)


def to_host(device: Device, source: int, size: int, stream: int) -> NDArray[np.uint8]:
    """A new array of a device's bytes. It is complete once the stream has been waited for."""
    lease = None
    if size >= LARGE:
        lease = pinned.pools().large_outputs.take(device, size)
    elif size >= MEDIUM:
        lease = pinned.pools().medium_outputs.take(device, size)
    if not lease:
        array = np.empty(size, np.uint8)
        download(device, array, source, size, stream)
        return array
    try:
        device.copy(lease.block.address, source, size, stream)
    finally:
        device.wait(stream)
    return _native.view(lease.block.address, size, lease)


def download(
    device: Device, destination: int | NDArray[np.uint8], source: int, size: int, stream: int
) -> None:
    """Queue a copy to ordinary memory. Threads gain here as they share the first touch of its pages."""
    lease = size >= WORTHWHILE and pinned.pools().staging.take(device, LANES * PIECE)
    if not lease:
        device.copy(destination, source, size, stream)
        return
    if not isinstance(destination, int):
        destination = destination.ctypes.data
    device.wait(stream)
    _lanes_of(device).download(destination, lease.block.address, source, size)


class _Lanes:
    """A stream for each thread of a download."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._lock = Lock()
        self._streams = [device.new_stream() for _ in range(min(LANES, _cpu_count()))]

    def download(self, destination: int, buffers: int, source: int, size: int) -> None:
        """Each thread takes the next piece that is left, through its own part of `buffers`."""
        failures: list[Exception] = []

        def work(starts: Iterator[int], lane: int) -> None:
            buffer = buffers + lane * PIECE
            try:
                with self._device as device:
                    for start in starts:
                        length = min(PIECE, size - start)
                        device.copy(buffer, source + start, length, self._streams[lane])
                        device.wait(self._streams[lane])
                        ctypes.memmove(destination + start, buffer, length)
            except Exception as error:
                failures.append(error)

        with self._lock:
            starts = iter(range(0, size, PIECE))
            helpers = []
            try:
                # Where no thread can be started, as at exit, this one takes every piece.
                with suppress(RuntimeError):
                    for lane in range(1, len(self._streams)):
                        helper = Thread(target=work, args=(starts, lane))
                        helper.start()
                        helpers.append(helper)
                work(starts, 0)
            finally:
                for helper in helpers:
                    helper.join()
        if failures:
            raise failures[0]


@cache
def _lanes_of(device: Device) -> _Lanes:
    return _Lanes(device)
