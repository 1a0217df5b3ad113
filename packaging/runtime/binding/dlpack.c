/* DLPack capsules, both ways. Which types and devices are acceptable is for Python to say. */
#include "ortgpu.h"

#define FRESH "dltensor"
#define USED "used_dltensor"

/* DLManagedTensor, as the DLPack standard lays it out. */
typedef struct Managed {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t offset;
    void *context;
    void (*deleter)(struct Managed *);
} Managed;

static void give_back(void *pointer) {
    Managed *tensor = pointer;
    /* A producer's deleter may run Python code, and we may be unwinding an exception. */
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    if (tensor->deleter) tensor->deleter(tensor);
    PyErr_Restore(type, error, traceback);
}

static PyObject *take(PyObject *module, PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, FRESH)) {
        return PyErr_Format(PyExc_TypeError, "expected a valid DLPack capsule that has not been used: %R", capsule);
    }
    Managed *t = PyCapsule_GetPointer(capsule, FRESH);
    PyCapsule_SetName(capsule, USED);
    return Py_BuildValue("NK(ii)(iii)iKK", handle_new(t, give_back, NULL),
                         (unsigned long long)((uintptr_t)t->data + t->offset), t->device_type, t->device_id,
                         t->code, t->bits, t->lanes, t->rank, (unsigned long long)(uintptr_t)t->shape,
                         (unsigned long long)(uintptr_t)t->strides);
}

/* A consumer may call this on any thread, and after Python has gone. */
static void drop_owner(Managed *tensor) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)tensor->context);
    PyMem_Free(tensor);
    PyGILState_Release(state);
}

static void drop_if_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, FRESH)) drop_owner(PyCapsule_GetPointer(capsule, FRESH));
}

static PyObject *give(PyObject *module, PyObject *args) {
    Managed fields = {.lanes = 1, .deleter = drop_owner};
    unsigned long long address;
    const char *shape;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "OK(ii)(bb)y#", &fields.context, &address, &fields.device_type, &fields.device_id,
                          &fields.code, &fields.bits, &shape, &size)) {
        return NULL;
    }
    Managed *tensor = PyMem_Malloc(sizeof *tensor + size);
    if (!tensor) return PyErr_NoMemory();
    *tensor = fields;
    tensor->data = (void *)(uintptr_t)address;
    tensor->rank = (int32_t)(size / sizeof(int64_t));
    tensor->shape = memcpy(tensor + 1, shape, size);
    Py_INCREF((PyObject *)tensor->context);
    PyObject *capsule = PyCapsule_New(tensor, FRESH, drop_if_unused);
    if (!capsule) drop_owner(tensor);
    return capsule;
}

PyMethodDef dlpack_functions[] = {
    {"dlpack_take", take, METH_O,
     "Consume a capsule. Returns its owner, address, device, type, rank, and the addresses of shape and strides."},
    {"dlpack_give", give, METH_VARARGS,
     "dlpack_give(owner, address, device, type, shape)\n--\n\nA capsule over compact memory. `shape` is packed."},
    {0},
};
