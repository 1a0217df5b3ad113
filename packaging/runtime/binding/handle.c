/* Handle: owns one native object. It is released first, and only then is its owner let go, so the
 * order in which a program drops Python objects never matters. It takes no part in garbage
 * collection, which would be free to undo that order. */
#include "ortgpu.h"

PyTypeObject *HandleType;

PyObject *handle_new(void *pointer, Release release, PyObject *owner) {
    Handle *self = PyObject_New(Handle, HandleType);
    if (!self) {
        if (release && pointer) release(pointer);
        return NULL;
    }
    self->pointer = pointer;
    self->release = release;
    self->owner = Py_XNewRef(owner);
    self->blocking = 0;
    return (PyObject *)self;
}

static void release_value(void *value) { ort->ReleaseValue(value); }

PyObject *value_handle(OrtValue *value) { return handle_new(value, release_value, NULL); }

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"pointer", "release", "owner", "blocking", NULL};
    unsigned long long pointer, release = 0;
    PyObject *owner = NULL;
    int blocking = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "K|KOp", names, &pointer, &release, &owner, &blocking)) {
        return NULL;
    }
    Handle *self = (Handle *)handle_new((void *)(uintptr_t)pointer, (Release)(uintptr_t)release, owner);
    if (self) self->blocking = blocking;
    return (PyObject *)self;
}

static void destroy(Handle *self) {
    if (self->release && self->pointer) {
        /* A session joins its threads, and one of them may be waiting for the GIL. */
        PyThreadState *state = self->blocking ? enter_core() : NULL;
        self->release(self->pointer);
        if (state) leave_core(state);
    }
    Py_XDECREF(self->owner);
    PyObject_Free(self);
    Py_DECREF((PyObject *)HandleType);
}

static PyObject *get_address(Handle *self, void *closure) { return PyLong_FromVoidPtr(self->pointer); }

static PyObject *get_owner(Handle *self, void *closure) {
    return Py_NewRef(self->owner ? self->owner : Py_None);
}

static PyGetSetDef properties[] = {
    {.name = "address", .get = (getter)get_address},
    {.name = "owner", .get = (getter)get_owner},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create},
    {Py_tp_dealloc, destroy},
    {Py_tp_getset, properties},
    {0},
};

PyType_Spec handle_spec = {"ortgpu._native.Handle", sizeof(Handle), 0, Py_TPFLAGS_DEFAULT, slots};
