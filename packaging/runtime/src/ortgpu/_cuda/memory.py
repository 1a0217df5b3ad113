"""Memory, copies and streams on a CUDA device, through the driver."""

import ctypes
import sys
from collections import deque
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Generic, TypeVar

from .. import _native
from .._base.device_wait import device_wait
from .._machine import cuda_driver
from .._machine.dynamic_loader import address_of
from .._native import OUT
from .activate import activate

_NON_BLOCKING = 1
_OUT_OF_MEMORY = 2
_FOR_EVERY_DEVICE = 1

T = TypeVar("T")


def _raise_driver_error(function: str, status: int) -> None:
    cuda_driver.check_not_forked()
    name = ctypes.c_char_p()
    cuda_driver.load().cuGetErrorName(status, ctypes.byref(name))
    message = f"{function} failed: {(name.value or b'error').decode()} ({status})"
    if status == _OUT_OF_MEMORY:
        raise MemoryError(message)
    raise RuntimeError(message)


@cache
def driver_address(name: str) -> int:
    return address_of(cuda_driver.load(), name)


@cache
def bind(name: str, parameters: str) -> Callable[..., Any]:
    """A function of the driver. `parameters` has a letter for each: see binding/call.c."""
    on_error = partial(_raise_driver_error, name)
    return _native.bind(name, driver_address(name), parameters, blocking=True, on_error=on_error)


class Device:
    """One GPU. Inside `with`, its context is current; the program's own is put back afterwards."""

    copy: Callable[[object, object, int, int], None]
    """copy(destination, source, size, stream), between any of the host and the devices."""
    wait: Callable[[int], None]
    """wait(stream) returns when the stream's work is done."""

    def __init__(self, device_id: int) -> None:
        activate(device_id)
        self._push_context: Callable[[int], None] = bind("cuCtxPushCurrent_v2", "p")
        self._pop_context: Callable[[object], int] = bind("cuCtxPopCurrent_v2", "o")
        self._allocate: Callable[[object, int], int] = bind("cuMemAlloc_v2", "oi")
        self._free: Callable[[int], None] = bind("cuMemFree_v2", "p")
        self._wait_for_all: Callable[[], None] = bind("cuCtxSynchronize", "")
        self.copy = bind("cuMemcpyAsync", "ppip")
        self.wait = bind("cuStreamSynchronize", "p")
        gpu = bind("cuDeviceGet", "oi")(OUT, device_id)
        self._context: int = bind("cuDevicePrimaryCtxRetain", "oi")(OUT, gpu)
        self.stream = self.new_stream()

    def __enter__(self) -> "Device":
        self._push_context(self._context)
        return self

    def __exit__(self, *error: object) -> None:
        self._pop_context(OUT)

    def new_stream(self) -> int:
        with self:
            return int(bind("cuStreamCreate", "oi")(OUT, _NON_BLOCKING))

    def stream_owner(self, stream: int) -> _native.Handle:
        """A handle that destroys the stream when it is dropped."""
        return _native.Handle(stream, driver_address("cuStreamDestroy_v2"))

    def wait_for_all(self) -> None:
        with device_wait, self:
            self._wait_for_all()

    def allocate(self, size: int) -> "Block":
        if not size:
            return Block(self, 0)
        with self:
            return Block(self, self._allocate(OUT, size))

    def pin(self, address: int, size: int) -> None:
        """Let devices copy to and from this host memory by themselves."""
        with self:
            bind("cuMemHostRegister_v2", "pii")(address, size, _FOR_EVERY_DEVICE)

    def unpin(self, address: int) -> None:
        with device_wait, self:
            bind("cuMemHostUnregister", "p")(address)

    def copy_through(
        self, destination: int, pinned: int, source: int, size: int, stream: int, helpers: int
    ) -> None:
        """Queue a copy from the host by way of `pinned`, which is in use until the stream has done it.

        At most `helpers` other threads take part, and binding/upload.c has a bound of its own.
        """
        queue_copy = driver_address("cuMemcpyAsync")
        status = _native.upload_through(queue_copy, destination, pinned, source, size, stream, helpers)
        if status:
            _raise_driver_error("cuMemcpyAsync", status)

    def fill(self, address: int, byte: int, size: int, stream: int) -> None:
        if size:
            bind("cuMemsetD8Async", "piip")(address, byte, size, stream)

    def launch(self, graph: object, stream: int) -> None:
        bind("cuGraphLaunch", "pp")(graph, stream)

    def free(self, address: int) -> None:
        with device_wait, self:
            self._free(address)


class Block:
    """Device memory that is freed when it is dropped, unless Python is exiting."""

    def __init__(self, device: Device, address: int) -> None:
        self.device = device
        self.address = address

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.address and not exiting():
            self.device.free(self.address)


class Pool:
    """Blocks of one size. A few are kept for the next time, as the driver is slow to make and free them."""

    def __init__(self, device: Device, size: int) -> None:
        self._device = device
        self._size = size
        self.spare: deque[Block] = deque(maxlen=2)

    def take(self) -> "Lease[Block]":
        if self.spare:
            return Lease(self.spare.pop(), self.spare)
        return Lease(self._device.allocate(self._size), self.spare)


class Lease(Generic[T]):
    """A block in use. It goes back to its pool when the lease is dropped."""

    def __init__(self, block: T, pool: deque[T]) -> None:
        self.block = block
        self._pool = pool

    def __del__(self) -> None:
        self._pool.append(self.block)


class Loan:
    """Keeps a tensor alive for a DLPack consumer.

    When it is dropped it waits for the device, as the consumer's kernels may still be reading the tensor.
    """

    def __init__(self, device: Device, value: object) -> None:
        self._device = device
        self._value = value

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not exiting():
            self._device.wait_for_all()


@cache
def device(device_id: int) -> Device:
    return Device(device_id)
