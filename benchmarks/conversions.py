"""The CPU time of values other than plain tensors, and of IOBinding."""

import importlib.metadata
from collections.abc import Iterator

from support import wheels

from .interleave import compare, installed
from .results import Result

TARGET = 1.03
CASES = (
    # name, case, calls in a sample, unit, rounds
    ("100,000 maps out", "maps:100000", 1, "ms", 41),
    ("1,000,000 maps out", "maps:1000000", 1, "ms", 11),
    ("1,000,000 strings in and out", "strings:1000000", 1, "ms", 41),
    ("10,000,000 strings in and out", "strings:10000000", 1, "ms", 11),
    ("a sequence of 100,000 in and out", "sequences:100000", 1, "ms", 41),
    ("a sequence of 1,000,000 in and out", "sequences:1000000", 1, "ms", 11),
    ("IOBinding: bind, run and copy", "binding:4", 10000, "µs", 15),
    ("a dict of 10 in", "dict_input:10", 10000, "µs", 15),
    ("a dict of 1,000 in", "dict_input:1000", 1000, "µs", 15),
)


def measure() -> Iterator[Result]:
    official = f"onnxruntime=={importlib.metadata.version('onnxruntime')}"
    with installed(lambda: [wheels.base(), official]) as env:
        for name, case, calls, unit, rounds in CASES:
            yield compare(env, name, (case, case), calls, unit, TARGET, rounds, module="conversion_cases")
