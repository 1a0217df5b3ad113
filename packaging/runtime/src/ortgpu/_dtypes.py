"""ONNX's element types, and their numpy twins."""

from typing import Any

import numpy as np

NAMES = (
    *("undefined", "float", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool"),
    *("float16", "double", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn"),
    *("float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4", "int4", "float4e2m1", "uint2", "int2"),
    "float8e8m0",
)
"""By the C API's number."""
STRING = NAMES.index("string")

_DTYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype({"float": "float32", "string": "object"}.get(name, name))
    for number, name in enumerate(NAMES[1:14], start=1)
}
_NUMBERS = {dtype: number for number, dtype in _DTYPES.items()}


def name(number: int) -> str:
    return NAMES[number] if number < len(NAMES) else f"type{number}"


def to_numpy(number: int) -> np.dtype[Any]:
    if number not in _DTYPES:
        raise RuntimeError(f"numpy has no type for tensor({name(number)})")
    return _DTYPES[number]


def from_numpy(dtype: np.dtype[Any]) -> int:
    if dtype.kind in "OSUT":
        return STRING
    if dtype not in _NUMBERS:
        raise RuntimeError(f"ONNX Runtime has no tensor type for numpy's {dtype}")
    return _NUMBERS[dtype]
