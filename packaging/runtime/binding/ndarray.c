/* numpy, through the part of its C ABI that versions 1 and 2 share. Declaring that part here spares
 * the build numpy's headers, which differ by platform. */
#include "ortgpu.h"

typedef struct {
    PyObject_HEAD
    PyTypeObject *scalar_type;
    char kind, code, byte_order, flags;
    int number;
} Descr;

typedef struct {
    PyObject_HEAD
    char *data;
    int rank;
    Py_ssize_t *shape, *strides;
    PyObject *base;
    Descr *descr;
    int flags;
} Array;

enum { CONTIGUOUS = 0x1, ALIGNED = 0x100, WRITEABLE = 0x400, NEWEST_KNOWN_ABI = 0x02000000 };
enum { SLOT_VERSION = 0, SLOT_ARRAY_TYPE = 2, SLOT_DESCR = 45, SLOT_NEW = 94, SLOT_SET_BASE = 282 };

static PyTypeObject *array_type;
static PyObject *(*descr_from_number)(int);
static PyObject *(*new_array)(PyTypeObject *, PyObject *, int, const int64_t *, const int64_t *, void *, int,
                              PyObject *);
static int (*set_base)(PyObject *, PyObject *);

#define ONNX(name) ONNX_TENSOR_ELEMENT_DATA_TYPE_##name
#define LONG_IS_64 (sizeof(long) == 8)

/* By numpy's type number. */
static const struct {
    ONNXTensorElementDataType type;
    size_t size;
} kinds[24] = {
    {ONNX(BOOL), 1},
    {ONNX(INT8), 1},
    {ONNX(UINT8), 1},
    {ONNX(INT16), 2},
    {ONNX(UINT16), 2},
    {ONNX(INT32), 4},
    {ONNX(UINT32), 4},
    {LONG_IS_64 ? ONNX(INT64) : ONNX(INT32), sizeof(long)},
    {LONG_IS_64 ? ONNX(UINT64) : ONNX(UINT32), sizeof(long)},
    {ONNX(INT64), 8},
    {ONNX(UINT64), 8},
    {ONNX(FLOAT), 4},
    {ONNX(DOUBLE), 8},
    [23] = {ONNX(FLOAT16), 2},
};

/* By ONNX's type number. */
static PyObject *dtypes[ONNX(UINT64) + 1];

int ndarray_init(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    if (!numpy) return -1;
    Py_DECREF(numpy);
    PyObject *module = PyImport_ImportModule("numpy._core._multiarray_umath");
    if (!module) {
        PyErr_Clear();
        module = PyImport_ImportModule("numpy.core._multiarray_umath");
    }
    PyObject *capsule = module ? PyObject_GetAttrString(module, "_ARRAY_API") : NULL;
    void **api = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(module);
    if (!api) return -1;
    if (((unsigned (*)(void))api[SLOT_VERSION])() > NEWEST_KNOWN_ABI) {
        PyErr_SetString(PyExc_ImportError, "this numpy has a newer ABI than ortgpu knows: install numpy<3");
        return -1;
    }
    array_type = api[SLOT_ARRAY_TYPE];
    descr_from_number = api[SLOT_DESCR];
    new_array = api[SLOT_NEW];
    set_base = api[SLOT_SET_BASE];
    /* The first of two numbers for one type is the one that numpy itself prefers. */
    for (int number = 0; number < (int)COUNT(kinds); number++) {
        ONNXTensorElementDataType type = kinds[number].type;
        if (type && !dtypes[type] && !(dtypes[type] = descr_from_number(number))) return -1;
    }
    return 0;
}

int ndarray_describe(PyObject *object, Tensor *tensor) {
    if (!PyObject_TypeCheck(object, array_type)) return 0;
    const Array *array = (Array *)object;
    unsigned number = array->descr->number;
    if (number >= COUNT(kinds) || !kinds[number].type || array->descr->byte_order == '>') return 0;
    if ((array->flags & (CONTIGUOUS | ALIGNED)) != (CONTIGUOUS | ALIGNED)) return 0;
    *tensor = (Tensor){array->data, kinds[number].size, (int64_t *)array->shape, array->rank, kinds[number].type};
    for (int i = 0; i < array->rank; i++) tensor->size *= array->shape[i];
    return 1;
}

int ndarray_has_dtype(ONNXTensorElementDataType type) { return (size_t)type < COUNT(dtypes) && dtypes[type]; }

PyObject *ndarray_wrap(const Tensor *tensor, PyObject *owner) {
    PyObject *array = new_array(array_type, Py_NewRef(dtypes[tensor->type]), (int)tensor->rank, tensor->shape,
                                NULL, tensor->data, tensor->data ? CONTIGUOUS | ALIGNED | WRITEABLE : 0, NULL);
    /* An empty tensor has no memory, and numpy has made some of its own. */
    if (!array || !tensor->data) {
        Py_DECREF(owner);
    } else if (set_base(array, owner) < 0) {
        Py_CLEAR(array);
    }
    return array;
}

static PyObject *view(PyObject *module, PyObject *args) {
    unsigned long long address;
    long long size;
    PyObject *owner;
    if (!PyArg_ParseTuple(args, "KLO", &address, &size, &owner)) return NULL;
    int64_t shape = size;
    Tensor bytes = {(void *)(uintptr_t)address, (size_t)size, &shape, 1, ONNX(UINT8)};
    return ndarray_wrap(&bytes, Py_NewRef(owner));
}

PyMethodDef ndarray_functions[] = {
    {"view", view, METH_VARARGS,
     "view(address, size, owner)\n--\n\nMemory as an array of bytes, which keeps its owner alive."},
    {0},
};
