"""ONNX Runtime, under the names of the `onnxruntime` package. Importing it loads no core."""

from . import _manifest
from ._enums import ExecutionMode, GraphOptimizationLevel
from ._errors import ProviderError, ProviderWarning
from ._metadata import NodeArg
from ._options import SessionOptions
from ._providers import get_available_providers
from ._session import InferenceSession

__version__ = _manifest.base().core_version

__all__ = [
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "NodeArg",
    "ProviderError",
    "ProviderWarning",
    "SessionOptions",
    "get_available_providers",
]
