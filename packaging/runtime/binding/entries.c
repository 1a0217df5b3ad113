/* The core's functions that Python calls. The compiler takes each one's place from the real header. */
#include "ortgpu.h"

#include <stddef.h>

#define STATUS(name) {#name, offsetof(OrtApi, name), 1}
#define PLAIN(name) {#name, offsetof(OrtApi, name), 0}

static const struct {
    const char *name;
    size_t offset;
    int returns_status;
} entries[] = {
    STATUS(AddSessionConfigEntry), STATUS(AllocatorFree), STATUS(CastTypeInfoToMapTypeInfo),
    STATUS(CastTypeInfoToOptionalTypeInfo), STATUS(CastTypeInfoToSequenceTypeInfo),
    STATUS(CastTypeInfoToTensorInfo), STATUS(CreateCUDAProviderOptions), STATUS(CreateCpuMemoryInfo),
    STATUS(CreateEnv), STATUS(CreateSession), STATUS(CreateSessionFromArray), STATUS(CreateSessionOptions),
    STATUS(CreateTensorWithDataAsOrtValue), STATUS(DisableCpuMemArena), STATUS(DisableMemPattern),
    STATUS(DisableTelemetryEvents), STATUS(EnableProfiling), STATUS(EpAssignedNode_GetDomain),
    STATUS(EpAssignedNode_GetName), STATUS(EpAssignedNode_GetOperatorType),
    STATUS(EpAssignedSubgraph_GetEpName), STATUS(EpAssignedSubgraph_GetNodes),
    STATUS(GetAllocatorWithDefaultOptions), STATUS(GetCUDAProviderOptionsAsString), STATUS(GetDimensions),
    STATUS(GetDimensionsCount), STATUS(GetMapKeyType), STATUS(GetMapValueType),
    STATUS(GetOnnxTypeFromTypeInfo), STATUS(GetOptionalContainedTypeInfo), STATUS(GetSequenceElementType),
    STATUS(GetSymbolicDimensions), STATUS(GetTensorElementType),
    STATUS(GetTensorElementTypeAndShapeDataReference), STATUS(GetTensorMutableData),
    STATUS(GetTensorSizeInBytes), STATUS(HasValue), STATUS(IsTensor), STATUS(Run),
    STATUS(SessionGetInputCount), STATUS(SessionGetInputName), STATUS(SessionGetInputTypeInfo),
    STATUS(SessionGetOutputCount), STATUS(SessionGetOutputName), STATUS(SessionGetOutputTypeInfo),
    STATUS(SessionOptionsAppendExecutionProvider), STATUS(SessionOptionsAppendExecutionProvider_CUDA_V2),
    STATUS(Session_GetEpGraphAssignmentInfo), STATUS(SetDeterministicCompute), STATUS(SetInterOpNumThreads),
    STATUS(SetIntraOpNumThreads), STATUS(SetOptimizedModelFilePath), STATUS(SetSessionExecutionMode),
    STATUS(SetSessionGraphOptimizationLevel), STATUS(SetSessionLogId), STATUS(SetSessionLogSeverityLevel),
    STATUS(SetSessionLogVerbosityLevel), STATUS(UpdateCUDAProviderOptions),

    PLAIN(ReleaseCUDAProviderOptions), PLAIN(ReleaseSession), PLAIN(ReleaseSessionOptions),
    PLAIN(ReleaseTypeInfo), PLAIN(ReleaseValue),
};

PyObject *api_entries(void) {
    PyObject *table = PyDict_New();
    for (size_t i = 0; table && i < COUNT(entries); i++) {
        uintptr_t address;
        memcpy(&address, (const char *)ort + entries[i].offset, sizeof address);
        PyObject *entry = Py_BuildValue("Ki", (unsigned long long)address, entries[i].returns_status);
        if (!entry || PyDict_SetItemString(table, entries[i].name, entry) < 0) Py_CLEAR(table);
        Py_XDECREF(entry);
    }
    return table;
}
