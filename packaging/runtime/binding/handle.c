/* Handle: owns one native object. It is released first, and only then is its owner let go, so the
 * order in which a program drops Python objects never matters. It takes no part in garbage
 * collection, which would be free to undo that order. */
#include "ortgpu.h"

PyTypeObject *HandleType;

/* Every live OrtRunOptions that fits, so that exit can stop a daemon thread's run rather than wait for it. */
static void *run_options[1024];

static void terminate_runs(void) {
    for (size_t i = 0; i < COUNT(run_options); i++) {
        if (run_options[i]) ort->ReleaseStatus(ort->RunOptionsSetTerminate(run_options[i]));
    }
}

static void replace_run_options(Release release, void *old, void *new) {
    static int registered;
    if (!ort || release != (Release)ort->ReleaseRunOptions) return;
    /* Exit functions run last to first, so this one precedes the wait in core.c. */
    if (!registered) registered = Py_AtExit(terminate_runs) == 0;
    size_t i = 0;
    while (i < COUNT(run_options) && run_options[i] != old) i++;
    if (i < COUNT(run_options)) run_options[i] = new;
}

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
    if (!self) return NULL;
    self->blocking = blocking;
    replace_run_options(self->release, NULL, self->pointer);
    return (PyObject *)self;
}

static void destroy(Handle *self) {
    if (self->release && self->pointer) {
        replace_run_options(self->release, self->pointer, NULL);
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
