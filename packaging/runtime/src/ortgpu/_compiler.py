"""ModelCompiler: saves a model as its providers have compiled it."""

import ctypes
import operator
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntFlag
from functools import cache
from threading import Lock
from typing import Any

import numpy as np

from . import _dtypes, _native, _newer, _providers, _tensors
from ._core import api, callback, core, native_path, path_at, text
from ._enums import GraphOptimizationLevel
from ._fields import boolean, instance, integer, path
from ._native import OUT, Handle
from ._options import SessionOptions, Step
from ._ortvalue import OrtValue

Path = str | os.PathLike[str]
_SET_WRITER = "ModelCompilationOptions_SetEpContextDataWriteFunc"


class OrtCompileApiFlags(IntFlag):
    NONE = 0
    ERROR_IF_NO_NODES_COMPILED = 1
    ERROR_IF_OUTPUT_FILE_EXISTS = 2


class OrtExternalInitializerInfo:
    """Where an initializer's bytes are. The path is relative to the model."""

    __slots__ = ("_place",)

    def __init__(self, filepath: Path, file_offset: int, byte_size: int) -> None:
        self._place = path(filepath), integer(file_offset, 64), _size(byte_size)
        if self.file_offset < 0:
            raise RuntimeError("file_offset must not be negative")

    @property
    def filepath(self) -> str:
        return self._place[0]

    @property
    def file_offset(self) -> int:
        return self._place[1]

    @property
    def byte_size(self) -> int:
        return self._place[2]

    @classmethod
    def _read(cls, info: int) -> "OrtExternalInitializerInfo":
        return cls(
            path_at(api.ExternalInitializerInfo_GetFilePath(info)),
            api.ExternalInitializerInfo_GetFileOffset(info),
            api.ExternalInitializerInfo_GetByteSize(info),
        )


class _Lent:
    """Memory of the core's that a program may touch only while its callback runs."""

    def __init__(self) -> None:
        self._address = self._size = 0
        self._live = False
        self._lock = Lock()

    @contextmanager
    def _held(self) -> Iterator[None]:
        # The lock stops the callback from ending under another thread's copy.
        with self._lock:
            if not self._live:
                raise RuntimeError(f"an {type(self).__name__} is valid only during its callback")
            yield

    def _lend(self, function: Callable[[str, Any], object], name: int) -> None:
        self._live = True
        try:
            function(text(name), self)
        finally:
            with self._lock:
                self._live = False

    def _at(self, offset: int, length: int) -> int:
        if not 0 <= length <= self._size - offset:
            raise ValueError(f"the range from {offset} exceeds the data's {self._size} bytes")
        return self._address + offset

    @property
    def size(self) -> int:
        with self._held():
            return self._size


class OrtEpContextData(_Lent):
    """What a provider has compiled."""

    def read(self, offset: int = 0, length: int | None = None) -> bytes:
        offset = _size(offset)
        length = self.size - offset if length is None else _size(length)
        with self._held():
            return _bytes_at(self._at(offset, length), length)


class OrtEpContextDataBuffer(_Lent):
    """Where a program hands that back: `allocate` once, then `write`."""

    _allocator = _max_size = 0
    _allocated = False

    @property
    def max_size(self) -> int:
        with self._held():
            return self._max_size

    @property
    def is_allocated(self) -> bool:
        with self._held():
            return self._allocated

    def allocate(self, size: int) -> None:
        size = _size(size)
        with self._held():
            if self._allocated:
                raise RuntimeError("the buffer is already allocated")
            if size > self._max_size:
                raise ValueError(f"{size} bytes exceed max_data_size, {self._max_size}")
            if size:
                self._address = api.AllocatorAlloc(self._allocator, size, OUT)
                if not self._address:
                    raise MemoryError(f"no room for {size} bytes")
                ctypes.memset(self._address, 0, size)
            self._size, self._allocated = size, True

    def write(self, data: Any, offset: int = 0) -> None:
        offset, source = _size(offset), np.frombuffer(data, np.uint8)
        with self._held():
            if not self._allocated:
                raise RuntimeError("call allocate() before write()")
            ctypes.memmove(self._at(offset, source.size), source.ctypes.data, source.size)


def _context_writer(write_func: Callable[[str, OrtEpContextData], object]) -> Handle:
    def write(state: int, name: int, address: int, size: int) -> None:
        data = OrtEpContextData()
        data._address, data._size = address, size
        data._lend(write_func, name)

    return callback(write, 4)


def _context_reader(read_func: Callable[[str, OrtEpContextDataBuffer], object], max_size: int) -> Handle:
    def read(state: int, name: int, allocator: int, address_out: int, size_out: int) -> None:
        buffer = OrtEpContextDataBuffer()
        buffer._allocator, buffer._max_size = allocator, max_size
        try:
            buffer._lend(read_func, name)
        except BaseException:
            if buffer._address:
                api.AllocatorFree(allocator, buffer._address)
            raise
        if not buffer._allocated:
            raise RuntimeError("the EPContext read function must call allocate()")
        ctypes.c_int64.from_address(address_out).value = buffer._address
        ctypes.c_int64.from_address(size_out).value = buffer._size

    return callback(read, 5)


def read_step(read_func: Callable[[str, OrtEpContextDataBuffer], object], max_data_size: int) -> Step:
    """For SessionOptions.set_ep_context_data_read_func."""
    _callable(read_func)
    if not 0 < operator.index(max_data_size) < 2**64 - 1:
        raise RuntimeError("max_data_size must be finite and greater than zero")
    reader = _context_reader(read_func, operator.index(max_data_size))
    return lambda options: _newer.function("SessionOptionsSetEpContextDataReadFunc")(options, reader, None)


Locate = Callable[[str, OrtValue, OrtExternalInitializerInfo | None], OrtExternalInitializerInfo | None]


class ModelCompiler:
    """`get_initializer_location_func(name, value, old_place)` gives a place, or None for inside the model."""

    def __init__(
        self,
        sess_options: SessionOptions,
        input_model_path_or_bytes: Path | bytes,
        embed_compiled_data_into_model: bool = False,
        external_initializers_file_path: Path | None = None,
        external_initializers_size_threshold: int = 1024,
        flags: int = OrtCompileApiFlags.NONE,
        graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_DISABLE_ALL,
        get_initializer_location_func: Locate | None = None,
    ) -> None:
        source, weights = input_model_path_or_bytes, external_initializers_file_path
        if not isinstance(source, str | bytes | os.PathLike):
            raise TypeError(f"Unable to load from type '{type(source)}'")
        if not source:
            raise ValueError(f"Input model {'bytes array' if isinstance(source, bytes) else 'path'} is empty")
        self._options = instance(sess_options, SessionOptions)._copy()
        # Each compilation plays these back, as the core's options remember their last output.
        self._settings: dict[str, tuple[object, ...]] = {
            "SetEpContextEmbedMode": (boolean(embed_compiled_data_into_model),),
            "SetFlags": (_size(flags, 33),),
            "SetGraphOptimizationLevel": (GraphOptimizationLevel(graph_optimization_level),),
        }
        if isinstance(source, bytes):
            self._settings["SetInputModelFromBuffer"] = source, len(source)
        else:
            self._settings["SetInputModelPath"] = (native_path(source),)
        if weights:
            self._settings["SetOutputModelExternalInitializersFile"] = (
                native_path(weights),
                _size(external_initializers_size_threshold),
            )
        self._locate = get_initializer_location_func
        if self._locate is not None:
            if weights:
                raise ValueError(
                    "Cannot initialize ModelCompiler with both `external_initializers_file_path` "
                    "and `get_initializer_location_func`"
                )
            _callable(self._locate)
        # So that a bad setting is refused here, where it was given.
        self._build({})

    def set_ep_context_binary_information(self, output_directory: Path, model_name: str) -> None:
        """Where providers put their binaries, and what they name them after."""
        setting = {"SetEpContextBinaryInformation": (native_path(output_directory), native_path(model_name))}
        self._build(setting)
        self._settings.update(setting)

    def set_ep_context_data_write_func(self, write_func: Callable[[str, OrtEpContextData], object]) -> None:
        """`write_func(name, data)` gets what a provider would put in a file, perhaps on several threads."""
        _callable(write_func)
        # An older core is refused now.
        _function(_SET_WRITER)
        self._settings[_SET_WRITER] = _context_writer(write_func), None

    def clear_ep_context_data_write_func(self) -> None:
        self._settings.pop(_SET_WRITER, None)

    def compile_to_file(self, output_model_path: Path | None = None) -> None:
        """Without a path, `model.onnx` is compiled to `model_ctx.onnx`."""
        self._compile({"SetOutputModelPath": (native_path(output_model_path),)} if output_model_path else {})

    def compile_to_bytes(self) -> bytes:
        address, size = ctypes.c_void_p(), ctypes.c_size_t()
        allocator = core().allocator
        try:
            self._compile({"SetOutputModelBuffer": (allocator, *map(ctypes.addressof, (address, size)))})
            return _bytes_at(address.value or 0, size.value)
        finally:
            if address.value:
                api.AllocatorFree(allocator, address.value)

    def compile_to_stream(self, write_function: Callable[[bytes], object]) -> None:
        _callable(write_function)

        def write(state: int, address: int, size: int) -> None:
            write_function(_bytes_at(address, size))

        self._compile({"SetOutputModelWriteFunc": (callback(write, 3), None)})

    def _build(self, extra: Mapping[str, tuple[object, ...]]) -> Handle:
        session, _, _ = _providers.start(_providers.normalise(self._options._providers, None), self._options)
        settings = {**self._settings, **extra}
        if self._locate is not None:
            settings["SetOutputModelGetInitializerLocationFunc"] = _locator(self._locate), None
        pointer = _function("create")(core().env, session, OUT)
        options = Handle(pointer, _entries()["release"], (session, settings))
        for name, arguments in settings.items():
            _function(name)(options, *arguments)
        return options

    def _compile(self, output: Mapping[str, tuple[object, ...]]) -> None:
        options = self._build(output)
        _function("compile")(core().env, options)


@cache
def _entries() -> dict[str, int]:
    core()
    return _native.compile_entries()


def _function(name: str) -> Callable[..., Any]:
    if name == _SET_WRITER:
        return _newer.function(name)
    return _native.bind(_entries()[name], status=True, blocking=name == "compile")


def _locator(locate: Locate) -> Handle:
    def call(state: int, name: int, pointer: int, old: int, out: int) -> None:
        # A copy, as the core's value ends with this call and the program may keep ours.
        lent = Handle(pointer)
        is_text = _tensors.describe(lent)[0] == _dtypes.STRING
        value = (
            _tensors.from_array(_tensors.to_array(lent)) if is_text else _tensors.clone(lent, _tensors.HOST)
        )
        new = locate(
            text(name), OrtValue._adopt(value), OrtExternalInitializerInfo._read(old) if old else None
        )
        if new is not None:
            name_of_file, offset, size = instance(new, OrtExternalInitializerInfo)._place
            # The core releases it.
            api.CreateExternalInitializerInfo(native_path(name_of_file), offset, size, out)

    return callback(call, 5)


def _bytes_at(address: int, size: int) -> bytes:
    """`ctypes.string_at` stops at 2 GiB."""
    return _native.view(address, size, None).tobytes() if size else b""


def _size(value: int, bits: int = 64) -> int:
    if (number := integer(value, bits)) < 0:
        raise TypeError(f"{number} is negative")
    return number


def _callable(function: object) -> None:
    if not callable(function):
        raise TypeError(f"expected a function, not {type(function).__name__}")
