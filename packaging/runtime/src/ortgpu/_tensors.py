"""Tensors to and from numpy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dtypes, _native
from ._core import api, core, own, words
from ._native import OUT, Handle


def describe(value: Handle) -> tuple[int, list[int]]:
    """A tensor's element type and shape."""
    element, shape, rank = api.GetTensorElementTypeAndShapeDataReference(value, OUT, OUT, OUT)
    return element, words(shape, rank)


def from_array(array: NDArray[Any]) -> Handle:
    """Shares the array's memory, unless its layout or byte order forces a copy."""
    array = np.require(array, array.dtype.newbyteorder("="), ("C", "A"))
    element = _dtypes.from_numpy(array.dtype)
    if element == _dtypes.STRING:
        raise RuntimeError("string tensors are not supported")
    pointer = api.CreateTensorWithDataAsOrtValue(
        core().cpu_memory, array, array.nbytes, array.shape, array.ndim, element, OUT
    )
    return own("Value", pointer, array)


def to_array(value: Handle) -> NDArray[Any]:
    """Shares the tensor's memory."""
    if not api.HasValue(value, OUT) or not api.IsTensor(value, OUT) or describe(value)[0] == _dtypes.STRING:
        raise RuntimeError("only numeric tensors are supported")
    element, shape = describe(value)
    memory = _native.view(api.GetTensorMutableData(value, OUT), api.GetTensorSizeInBytes(value, OUT), value)
    return memory.view(_dtypes.to_numpy(element)).reshape(shape)
