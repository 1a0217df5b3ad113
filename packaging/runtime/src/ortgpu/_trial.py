"""A small real run on one provider, for `doctor`. In its own process, a crash is only a finding."""

import json
import sys

import numpy as np

from . import _proto
from ._errors import ProviderError
from ._options import SessionOptions
from ._session import InferenceSession


def attempt(provider: str) -> None:
    options, floats = SessionOptions(), _proto.tensor_type(1)
    if provider != "cpu":
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    session = InferenceSession(
        _proto.one_node("Add", {"a": floats, "b": floats}, floats), options, [provider]
    )
    [result] = session.run(None, {"a": np.array([1, 2], "f"), "b": np.array([3, 5], "f")})
    if result.tolist() != [4, 7]:
        raise ArithmeticError(f"[1, 2] + [3, 5] gave {result.tolist()}")


if __name__ == "__main__":
    try:
        attempt(sys.argv[1])
    except ProviderError as problem:
        print(json.dumps(problem.args))
        sys.exit(1)
