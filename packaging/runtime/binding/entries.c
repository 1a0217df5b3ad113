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
    STATUS(AddExternalInitializers), STATUS(AddExternalInitializersFromFilesInMemory),
    STATUS(AddFreeDimensionOverride), STATUS(AddFreeDimensionOverrideByName), STATUS(AddInitializer),
    STATUS(AddRunConfigEntry), STATUS(AddSessionConfigEntry), STATUS(AllocatorAlloc), STATUS(AllocatorFree),
    STATUS(BindInput), STATUS(BindOutput), STATUS(BindOutputToDevice), STATUS(CastTypeInfoToMapTypeInfo),
    STATUS(CastTypeInfoToOptionalTypeInfo), STATUS(CastTypeInfoToSequenceTypeInfo),
    STATUS(CastTypeInfoToTensorInfo), STATUS(CopyTensors), STATUS(CreateAndRegisterAllocatorV2),
    STATUS(CreateArenaCfgV2), STATUS(CreateCUDAProviderOptions), STATUS(CreateEnv),
    STATUS(CreateEnvWithGlobalThreadPools), STATUS(CreateExternalInitializerInfo), STATUS(CreateIoBinding),
    STATUS(CreateLoraAdapter), STATUS(CreateMemoryInfo_V2), STATUS(CreateRunOptions), STATUS(CreateSession),
    STATUS(CreateSessionFromArray), STATUS(CreateSessionOptions), STATUS(CreateSparseTensorAsOrtValue),
    STATUS(CreateSparseTensorWithValuesAsOrtValue), STATUS(CreateSyncStreamForEpDevice),
    STATUS(CreateTensorAsOrtValue), STATUS(CreateTensorWithDataAsOrtValue), STATUS(CreateThreadingOptions),
    STATUS(CreateValue), STATUS(DisableCpuMemArena), STATUS(DisableMemPattern),
    STATUS(DisablePerSessionThreads), STATUS(DisableTelemetryEvents), STATUS(EnableProfiling),
    STATUS(EnableTelemetryEvents), STATUS(EpAssignedNode_GetDomain), STATUS(EpAssignedNode_GetName),
    STATUS(EpAssignedNode_GetOperatorType), STATUS(EpAssignedSubgraph_GetEpName),
    STATUS(EpAssignedSubgraph_GetNodes), STATUS(FillSparseTensorBlockSparse), STATUS(FillSparseTensorCoo),
    STATUS(FillSparseTensorCsr), STATUS(GetAllocatorWithDefaultOptions), STATUS(GetBoundOutputValues),
    STATUS(GetCUDAProviderOptionsAsString), STATUS(GetDimensions), STATUS(GetDimensionsCount),
    STATUS(GetEpDevices), STATUS(GetMapKeyType), STATUS(GetMapValueType), STATUS(GetOnnxTypeFromTypeInfo),
    STATUS(GetOptionalContainedTypeInfo), STATUS(GetResizedStringTensorElementBuffer),
    STATUS(GetSequenceElementType), STATUS(GetSharedAllocator), STATUS(GetSparseTensorFormat),
    STATUS(GetSparseTensorIndices), STATUS(GetSparseTensorIndicesTypeShape), STATUS(GetSparseTensorValues),
    STATUS(GetSparseTensorValuesTypeAndShape), STATUS(GetStringTensorContent),
    STATUS(GetStringTensorDataLength), STATUS(GetSymbolicDimensions), STATUS(GetTensorElementType),
    STATUS(GetTensorElementTypeAndShapeDataReference), STATUS(GetTensorMemoryInfo),
    STATUS(GetTensorMutableData), STATUS(GetTensorSizeInBytes), STATUS(GetTensorTypeAndShape),
    STATUS(GetTypeInfo), STATUS(GetValue), STATUS(GetValueCount), STATUS(GetValueType), STATUS(HasValue),
    STATUS(MemoryInfoGetId), STATUS(MemoryInfoGetMemType), STATUS(MemoryInfoGetName),
    STATUS(MemoryInfoGetType), STATUS(ModelMetadataGetCustomMetadataMapKeys),
    STATUS(ModelMetadataGetDescription), STATUS(ModelMetadataGetDomain),
    STATUS(ModelMetadataGetGraphDescription), STATUS(ModelMetadataGetGraphName),
    STATUS(ModelMetadataGetProducerName), STATUS(ModelMetadataGetVersion),
    STATUS(ModelMetadataLookupCustomMetadataMap), STATUS(RegisterCustomOpsLibrary_V2),
    STATUS(RegisterExecutionProviderLibrary), STATUS(Run), STATUS(RunOptionsAddActiveLoraAdapter),
    STATUS(RunOptionsSetRunLogSeverityLevel), STATUS(RunOptionsSetRunLogVerbosityLevel),
    STATUS(RunOptionsSetRunTag), STATUS(RunOptionsSetTerminate), STATUS(RunOptionsUnsetTerminate),
    STATUS(RunWithBinding), STATUS(SessionEndProfiling), STATUS(SessionGetEpDeviceForInputs),
    STATUS(SessionGetInputCount), STATUS(SessionGetInputName), STATUS(SessionGetInputTypeInfo),
    STATUS(SessionGetMemoryInfoForInputs), STATUS(SessionGetMemoryInfoForOutputs),
    STATUS(SessionGetModelMetadata), STATUS(SessionGetOutputCount), STATUS(SessionGetOutputName),
    STATUS(SessionGetOutputTypeInfo), STATUS(SessionGetOverridableInitializerCount),
    STATUS(SessionGetOverridableInitializerName), STATUS(SessionGetOverridableInitializerTypeInfo),
    STATUS(SessionGetProfilingStartTimeNs), STATUS(SessionOptionsAppendExecutionProvider),
    STATUS(SessionOptionsAppendExecutionProvider_CUDA_V2), STATUS(SessionOptionsAppendExecutionProvider_V2),
    STATUS(SessionOptionsSetEpSelectionPolicy), STATUS(SessionOptionsSetEpSelectionPolicyDelegate),
    STATUS(SessionOptionsSetLoadCancellationFlag), STATUS(Session_GetEpGraphAssignmentInfo),
    STATUS(SetDeterministicCompute), STATUS(SetEpDynamicOptions), STATUS(SetGlobalInterOpNumThreads),
    STATUS(SetGlobalIntraOpNumThreads), STATUS(SetInterOpNumThreads), STATUS(SetIntraOpNumThreads),
    STATUS(SetOptimizedModelFilePath), STATUS(SetSessionExecutionMode),
    STATUS(SetSessionGraphOptimizationLevel), STATUS(SetSessionLogId), STATUS(SetSessionLogSeverityLevel),
    STATUS(SetSessionLogVerbosityLevel), STATUS(SetUserLoggingFunction), STATUS(SynchronizeBoundInputs),
    STATUS(SynchronizeBoundOutputs), STATUS(UnregisterExecutionProviderLibrary),
    STATUS(UpdateCUDAProviderOptions), STATUS(UpdateCUDAProviderOptionsWithValue),
    STATUS(UpdateEnvWithCustomLogLevel), STATUS(UseBlockSparseIndices), STATUS(UseCooIndices),
    STATUS(UseCsrIndices),

    PLAIN(ClearBoundInputs), PLAIN(ClearBoundOutputs), PLAIN(CreateStatus), PLAIN(EpDevice_Device),
    PLAIN(EpDevice_EpMetadata), PLAIN(EpDevice_EpName), PLAIN(EpDevice_EpOptions), PLAIN(EpDevice_EpVendor),
    PLAIN(EpDevice_MemoryInfo), PLAIN(ExternalInitializerInfo_GetByteSize),
    PLAIN(ExternalInitializerInfo_GetFileOffset), PLAIN(ExternalInitializerInfo_GetFilePath),
    PLAIN(GetBuildInfoString), PLAIN(GetKeyValuePairs), PLAIN(HardwareDevice_DeviceId),
    PLAIN(HardwareDevice_Metadata), PLAIN(HardwareDevice_Type), PLAIN(HardwareDevice_Vendor),
    PLAIN(HardwareDevice_VendorId), PLAIN(MemoryInfoGetDeviceMemType), PLAIN(MemoryInfoGetDeviceType),
    PLAIN(MemoryInfoGetVendorId), PLAIN(ReleaseArenaCfg), PLAIN(ReleaseCUDAProviderOptions),
    PLAIN(ReleaseIoBinding), PLAIN(ReleaseLoraAdapter), PLAIN(ReleaseMemoryInfo), PLAIN(ReleaseModelMetadata),
    PLAIN(ReleaseRunOptions), PLAIN(ReleaseSession), PLAIN(ReleaseSessionOptions), PLAIN(ReleaseSyncStream),
    PLAIN(ReleaseTensorTypeAndShapeInfo), PLAIN(ReleaseThreadingOptions), PLAIN(ReleaseTypeInfo),
    PLAIN(ReleaseValue), PLAIN(SyncStream_GetHandle),
    STATUS(CreateTensorRTProviderOptions), STATUS(UpdateTensorRTProviderOptions),
    STATUS(SessionOptionsAppendExecutionProvider_TensorRT_V2), PLAIN(ReleaseTensorRTProviderOptions),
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
