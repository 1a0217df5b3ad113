"""SessionOptions. It only takes notes, so that making one loads no core; a session plays them back."""

from typing import Any

from ._core import api, native_path, own
from ._enums import ExecutionMode, GraphOptimizationLevel
from ._fields import Field, boolean, integer, path, string
from ._native import OUT, Handle

_SETTERS = {
    "execution_mode": "SetSessionExecutionMode",
    "graph_optimization_level": "SetSessionGraphOptimizationLevel",
    "inter_op_num_threads": "SetInterOpNumThreads",
    "intra_op_num_threads": "SetIntraOpNumThreads",
    "log_severity_level": "SetSessionLogSeverityLevel",
    "log_verbosity_level": "SetSessionLogVerbosityLevel",
    "logid": "SetSessionLogId",
    "use_deterministic_compute": "SetDeterministicCompute",
}
_SWITCHES = {"enable_cpu_mem_arena": "DisableCpuMemArena", "enable_mem_pattern": "DisableMemPattern"}


class SessionOptions:
    __slots__ = ("__weakref__", "_config", "_values")

    enable_cpu_mem_arena = Field(True, boolean)
    enable_mem_pattern = Field(True, boolean)
    enable_profiling = Field(False, boolean)
    execution_mode = Field(ExecutionMode.ORT_SEQUENTIAL, ExecutionMode)
    graph_optimization_level = Field(GraphOptimizationLevel.ORT_ENABLE_ALL, GraphOptimizationLevel)
    inter_op_num_threads = Field(0, integer)
    intra_op_num_threads = Field(0, integer)
    log_severity_level = Field(-1, integer)
    log_verbosity_level = Field(0, integer)
    logid = Field("", string)
    optimized_model_filepath = Field("", path)
    profile_file_prefix = Field("onnxruntime_profile_", path)
    use_deterministic_compute = Field(False, boolean)

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._config: dict[str, str] = {}

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._config[string(key)] = string(value)

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._config:
            raise RuntimeError(f"SessionOptions does not have configuration with key: {key}")
        return self._config[key]

    def _copy(self) -> "SessionOptions":
        copy = SessionOptions()
        copy._values, copy._config = dict(self._values), dict(self._config)
        return copy

    def _build(self) -> Handle:
        handle = own("SessionOptions", api.CreateSessionOptions(OUT))
        for name, value in self._values.items():
            if name in _SETTERS:
                getattr(api, _SETTERS[name])(handle, value)
            elif name in _SWITCHES and not value:
                getattr(api, _SWITCHES[name])(handle)
        if self.enable_profiling:
            api.EnableProfiling(handle, native_path(self.profile_file_prefix))
        if self.optimized_model_filepath:
            api.SetOptimizedModelFilePath(handle, native_path(self.optimized_model_filepath))
        for key, value in self._config.items():
            api.AddSessionConfigEntry(handle, key, value)
        return handle
