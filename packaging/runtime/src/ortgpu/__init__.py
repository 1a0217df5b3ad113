"""ONNX Runtime, under the names of the `onnxruntime` package. Importing it loads no core."""

from importlib import import_module
from typing import Any

from . import _manifest
from ._enums import ExecutionMode, GraphOptimizationLevel
from ._errors import ProviderError, ProviderWarning
from ._options import SessionOptions
from ._providers import get_available_providers
from ._run_options import RunOptions
from ._session import InferenceSession

__version__ = version = _manifest.base().core_version
package_name = _manifest.base().name
cuda_version = ""
import_capi_exception = None

# Most programs need none of these, so each module is imported when one of its names is first used.
_LAZY = {
    "_adapter_format": "AdapterFormat",
    "_alias": "stand_in_for_onnxruntime",
    "_compiler": "ModelCompiler OrtCompileApiFlags OrtEpContextData OrtEpContextDataBuffer "
    "OrtExternalInitializerInfo",
    "_devices": "OrtArenaCfg OrtDevice OrtMemoryInfo",
    "_enums": "ExecutionOrder",
    "_device_enums": "OrtAllocatorType OrtDeviceMemoryType OrtDeviceVendorId OrtMemType "
    "OrtExecutionProviderDevicePolicy OrtHardwareDeviceType OrtMemoryInfoDeviceType",
    "_environment": "create_and_register_allocator create_and_register_allocator_v2 disable_telemetry_events "
    "enable_telemetry_events get_all_providers get_build_info get_device get_version_string "
    "has_collective_ops preload_dlls print_debug_info set_seed",
    "_ep_devices": "OrtEpDevice OrtHardwareDevice OrtSyncStream get_ep_devices "
    "register_execution_provider_library unregister_execution_provider_library",
    "_explain": "explain",
    "_iobinding": "IOBinding SessionIOBinding",
    "_logging": "set_default_logger_callback set_default_logger_severity set_default_logger_verbosity",
    "_metadata": "ModelMetadata NodeArg OrtEpAssignedNode OrtEpAssignedSubgraph",
    "_ortvalue": "OrtValue copy_tensors",
    "_package": "ModelPackage ModelPackageComponentContext ModelPackageContext ModelPackageOptions "
    "ModelPackageWriteMode",
    "_run_options": "LoraAdapter",
    "_sparse": "OrtSparseFormat SparseTensor",
    "_threads": "set_global_thread_pool_sizes",
}
_HOMES = {name: module for module, names in _LAZY.items() for name in names.split()}

__all__ = [
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ProviderError",
    "ProviderWarning",
    "RunOptions",
    "SessionOptions",
    "get_available_providers",
]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name == "capi":
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, "capi"})
