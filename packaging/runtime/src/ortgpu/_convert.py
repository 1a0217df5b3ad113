"""Python objects to and from the core's values: tensors, sequences, maps and optionals."""

import re
from functools import cache
from typing import Any, Self

import numpy as np

from . import _dtypes, _tensors
from ._core import api, core, own
from ._metadata import MAP, SEQUENCE, SPARSE, TENSOR
from ._native import OUT, Handle


class Wrapper:
    """An object that holds a value: OrtValue and SparseTensor."""

    _value: Handle

    @classmethod
    def _adopt(cls, value: Handle) -> Self:
        self = cls.__new__(cls)
        self._value = value
        return self


def to_value(given: Any, declared: str, name: str) -> Handle:
    """`declared` is the input's type as ONNX spells it. It decides what a list or a dict becomes."""
    if isinstance(given, np.ndarray):
        return _tensors.from_array(given)
    if isinstance(given, Wrapper):
        return given._value
    if hasattr(given, "__dlpack__") and not isinstance(given, np.generic):
        from . import _dlpack

        return _dlpack.take(given)
    kind, _, inner = declared.removesuffix(")").partition("(")
    if kind == "optional":
        return to_value(given, inner, name)
    if isinstance(given, np.generic):
        return _tensors.from_array(np.asarray(given))
    if isinstance(given, list) and kind == "tensor":
        return _tensors.from_array(np.array(given, _dtype(inner)))
    if isinstance(given, list) and kind == "seq":
        return (
            _join([to_value(item, inner, name) for item in given], SEQUENCE)
            if given
            else _empty_sequence(inner)
        )
    if isinstance(given, list) and kind == "map" and len(given) == 1:
        return to_value(given[0], declared, name)
    if isinstance(given, dict) and kind == "map":
        return _to_map(given, *re.findall(r"\w+(?=,|\)|$)", inner)[:2], name=name)
    raise RuntimeError(f"Input '{name}' is a {declared}, and can't be made from {type(given)}.")


def _dtype(element: str) -> np.dtype[Any]:
    return _dtypes.to_numpy(_dtypes.NAMES.index(element))


def _to_map(given: dict[Any, Any], key_type: str, value_type: str, *, name: str) -> Handle:
    key_kind = str if key_type == "string" else int | np.integer
    if wrong := [key for key in given if not isinstance(key, key_kind)]:
        # The official package's words, with its two spaces: programs match them.
        c_type = "std::string" if key_kind is str else "int64_t"
        raise RuntimeError(
            f"Unexpected key type  {type(wrong[0])}, it cannot be linked to C type {c_type} "
            f"for input '{name}'."
        )
    columns = np.array(list(given), _dtype(key_type)), np.array(list(given.values()), _dtype(value_type))
    return _join([_tensors.from_array(column) for column in columns], MAP)


def _join(parts: list[Handle], kind: int) -> Handle:
    # The core reads the first part without asking what it is.
    if len({kind_of(part) for part in parts} - {TENSOR, MAP}) or len({kind_of(part) for part in parts}) > 1:
        raise RuntimeError("a sequence holds only tensors, or only maps")
    return own("Value", api.CreateValue(parts, len(parts), kind, OUT), parts)


@cache
def _empty_sequence(inner: str) -> Handle:
    """The C API can't make one, but a model can."""
    from . import _proto
    from ._options import SessionOptions
    from ._session import InferenceSession

    if not inner.startswith("tensor("):
        raise RuntimeError(f"an empty sequence of {inner} is not supported")
    element = _dtypes.NAMES.index(inner[len("tensor(") : -1])
    model = _proto.one_node(
        "SequenceEmpty", {}, _proto.sequence_type(_proto.tensor_type(element)), dtype=element
    )
    options = SessionOptions()
    options.intra_op_num_threads = 1
    return InferenceSession(model, options).run_with_ort_values(None, {})[0]._value


def kind_of(value: Handle) -> int:
    """0 for an optional that is absent."""
    return int(api.GetValueType(value, OUT)) if value.address and api.HasValue(value, OUT) else 0


def from_value(value: Handle, *, copy: bool = False) -> Any:
    kind = kind_of(value)
    if kind == TENSOR:
        array = _tensors.to_array(value)
        return array.copy() if copy and _tensors.place_of(value).on_host else array
    if kind == SEQUENCE:
        return [from_value(_part(value, index)) for index in range(api.GetValueCount(value, OUT))]
    if kind == MAP:
        return dict(zip(*(_tensors.to_array(_part(value, index)).tolist() for index in (0, 1)), strict=True))
    if kind == SPARSE:
        from ._sparse import SparseTensor

        return SparseTensor._adopt(value)
    if kind:
        raise RuntimeError("an opaque value has no Python form")
    return None


def _part(value: Handle, index: int) -> Handle:
    """A copy, on the host."""
    return own("Value", api.GetValue(value, index, core().allocator, OUT))
