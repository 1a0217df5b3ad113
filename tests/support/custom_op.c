/* A custom operator library: test.Negate, on float tensors. */
#include <onnxruntime_c_api.h>

static const OrtApi *ort;

static void *create(const OrtCustomOp *op, const OrtApi *api, const OrtKernelInfo *info) { return (void *)op; }
static void destroy(void *kernel) {}
static const char *name(const OrtCustomOp *op) { return "Negate"; }
static const char *provider(const OrtCustomOp *op) { return NULL; }
static size_t one(const OrtCustomOp *op) { return 1; }
static ONNXTensorElementDataType floats(const OrtCustomOp *op, size_t index) { return 1; }

static void compute(void *kernel, OrtKernelContext *context) {
    const OrtValue *input;
    OrtValue *output;
    ONNXTensorElementDataType type;
    const int64_t *shape;
    size_t rank, size;
    float *from, *to;
    ort->KernelContext_GetInput(context, 0, &input);
    ort->GetTensorElementTypeAndShapeDataReference(input, &type, &shape, &rank);
    ort->KernelContext_GetOutput(context, 0, shape, rank, &output);
    ort->GetTensorSizeInBytes(input, &size);
    ort->GetTensorMutableData((OrtValue *)input, (void **)&from);
    ort->GetTensorMutableData(output, (void **)&to);
    for (size_t i = 0; i < size / sizeof(float); i++) to[i] = -from[i];
}

static OrtCustomOpInputOutputCharacteristic required(const OrtCustomOp *op, size_t index) { return 0; }

static OrtCustomOp negate = {8, create, name, provider, floats, one, floats, one, compute, destroy, required, required};

OrtStatus *RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base) {
    OrtCustomOpDomain *domain;
    ort = base->GetApi(ORT_API_VERSION);
    ort->CreateCustomOpDomain("test", &domain);
    ort->CustomOpDomain_Add(domain, &negate);
    return ort->AddCustomOpDomain(options, domain);
}
