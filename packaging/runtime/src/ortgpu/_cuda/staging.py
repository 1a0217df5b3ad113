"""Large copies from a device to ordinary host memory, on several threads.

The driver makes such a copy on one thread, which spends most of it on the first touch of each page.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from threading import Lock, Thread

from .memory import Device

PIECE = 2 << 20
WORTHWHILE = 4 * PIECE
LANES = 4


class Staging:
    def __init__(self, device: Device) -> None:
        cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._device, self._lock = device, Lock()
        self._lanes = [(device.allocate_pinned(PIECE), device.new_stream()) for _ in range(min(LANES, cpus))]

    def download(self, destination: int, source: int, size: int) -> None:
        failures: list[Exception] = []

        def work(starts: Iterator[int], buffer: int, stream: int) -> None:
            try:
                with self._device as device:
                    for start in starts:
                        length = min(PIECE, size - start)
                        device.copy(buffer, source + start, length, stream)
                        device.wait(stream)
                        ctypes.memmove(destination + start, buffer, length)
            except Exception as error:
                failures.append(error)

        with self._lock:
            starts, helpers = iter(range(0, size, PIECE)), []
            try:
                # Where no thread can be started, as at exit, this one takes every piece.
                with suppress(RuntimeError):
                    for lane in self._lanes[1:]:
                        (helper := Thread(target=work, args=(starts, *lane))).start()
                        helpers.append(helper)
                work(starts, *self._lanes[0])
            finally:
                for helper in helpers:
                    helper.join()
        if failures:
            raise failures[0]


@cache
def of(device: Device) -> Staging:
    return Staging(device)
