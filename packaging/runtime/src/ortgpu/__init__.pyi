# __init__.py imports most of these on first use, which a type checker can't follow.
from ._adapter_format import AdapterFormat
from ._alias import stand_in_for_onnxruntime
from ._compiler import (
    ModelCompiler,
    OrtCompileApiFlags,
    OrtEpContextData,
    OrtEpContextDataBuffer,
    OrtExternalInitializerInfo,
)
from ._device_enums import (
    OrtAllocatorType,
    OrtDeviceMemoryType,
    OrtDeviceVendorId,
    OrtExecutionProviderDevicePolicy,
    OrtHardwareDeviceType,
    OrtMemoryInfoDeviceType,
    OrtMemType,
)
from ._devices import OrtArenaCfg, OrtDevice, OrtMemoryInfo
from ._enums import ExecutionMode, ExecutionOrder, GraphOptimizationLevel
from ._environment import (
    create_and_register_allocator,
    create_and_register_allocator_v2,
    disable_telemetry_events,
    enable_telemetry_events,
    get_all_providers,
    get_build_info,
    get_device,
    get_version_string,
    has_collective_ops,
    preload_dlls,
    print_debug_info,
    set_seed,
)
from ._ep_devices import (
    OrtEpDevice,
    OrtHardwareDevice,
    OrtSyncStream,
    get_ep_devices,
    register_execution_provider_library,
    unregister_execution_provider_library,
)
from ._errors import ProviderError, ProviderWarning
from ._explain import explain
from ._iobinding import IOBinding, SessionIOBinding
from ._logging import set_default_logger_callback, set_default_logger_severity, set_default_logger_verbosity
from ._metadata import ModelMetadata, NodeArg, OrtEpAssignedNode, OrtEpAssignedSubgraph
from ._options import SessionOptions
from ._ortvalue import OrtValue, copy_tensors
from ._package import (
    ModelPackage,
    ModelPackageComponentContext,
    ModelPackageContext,
    ModelPackageOptions,
    ModelPackageWriteMode,
)
from ._providers import get_available_providers
from ._run_options import LoraAdapter, RunOptions
from ._session import InferenceSession
from ._sparse import OrtSparseFormat, SparseTensor
from ._threads import set_global_thread_pool_sizes

__version__: str
version: str
package_name: str
cuda_version: str

__all__ = [
    "AdapterFormat",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "LoraAdapter",
    "ModelCompiler",
    "ModelMetadata",
    "ModelPackage",
    "ModelPackageComponentContext",
    "ModelPackageContext",
    "ModelPackageOptions",
    "ModelPackageWriteMode",
    "NodeArg",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtCompileApiFlags",
    "OrtDevice",
    "OrtDeviceMemoryType",
    "OrtDeviceVendorId",
    "OrtEpAssignedNode",
    "OrtEpAssignedSubgraph",
    "OrtEpContextData",
    "OrtEpContextDataBuffer",
    "OrtEpDevice",
    "OrtExecutionProviderDevicePolicy",
    "OrtExternalInitializerInfo",
    "OrtHardwareDevice",
    "OrtHardwareDeviceType",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtMemoryInfoDeviceType",
    "OrtSparseFormat",
    "OrtSyncStream",
    "OrtValue",
    "ProviderError",
    "ProviderWarning",
    "RunOptions",
    "SessionIOBinding",
    "SessionOptions",
    "SparseTensor",
    "copy_tensors",
    "create_and_register_allocator",
    "create_and_register_allocator_v2",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "explain",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_ep_devices",
    "get_version_string",
    "has_collective_ops",
    "preload_dlls",
    "print_debug_info",
    "register_execution_provider_library",
    "set_default_logger_callback",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
    "stand_in_for_onnxruntime",
    "unregister_execution_provider_library",
]
