/* Runner: the base class of InferenceSession, whose `run` takes no Python frame when it is given a
 * dict of plain arrays. Any other call goes, untouched, to the subclass's `_run`. */
#include "ortgpu.h"

#include <structmember.h>

#define MAX_VALUES 256

typedef struct {
    PyObject_HEAD
    PyObject *route; /* (session handle, output names, number of required inputs), or None */
} Runner;

/* All that one run holds. The references keep names and memory alive without the GIL. */
typedef struct {
    Py_ssize_t input_count, output_count;
    PyObject *keys[MAX_VALUES], *arrays[MAX_VALUES], *requested;
    const char *input_names[MAX_VALUES], *output_names[MAX_VALUES];
    OrtValue *inputs[MAX_VALUES], *outputs[MAX_VALUES];
    void *input_data[MAX_VALUES];
} Run;

static const char *plain_name(PyObject *object) {
    Py_ssize_t size;
    const char *name = PyUnicode_Check(object) ? PyUnicode_AsUTF8AndSize(object, &size) : NULL;
    if (!name) PyErr_Clear();
    return name && strlen(name) == (size_t)size ? name : NULL;
}

static int failed(OrtStatus *status) {
    if (status) ort->ReleaseStatus(status);
    return status != NULL;
}

static int take_inputs(Run *run, PyObject *feed) {
    PyObject *key, *array;
    Py_ssize_t position = 0;
    while (PyDict_Next(feed, &position, &key, &array)) {
        Py_ssize_t i = run->input_count;
        Tensor t;
        if (i == MAX_VALUES || !(run->input_names[i] = plain_name(key)) || !ndarray_describe(array, &t) ||
            failed(ort->CreateTensorWithDataAsOrtValue(cpu_memory, t.data, t.size, t.shape, t.rank, t.type,
                                                       &run->inputs[i]))) {
            return 0;
        }
        run->keys[i] = Py_NewRef(key);
        run->arrays[i] = Py_NewRef(array);
        run->input_data[i] = t.data;
        run->input_count++;
    }
    return 1;
}

static int take_output_names(Run *run, PyObject *names, PyObject *all) {
    if (names != Py_None && !PyList_CheckExact(names) && !PyTuple_CheckExact(names)) return 0;
    run->requested = names == Py_None || !PyObject_Size(names) ? Py_NewRef(all) : PySequence_Tuple(names);
    if (!run->requested) PyErr_Clear();
    if (!run->requested || PyTuple_Size(run->requested) > MAX_VALUES) return 0;
    for (Py_ssize_t i = 0, count = PyTuple_Size(run->requested); i < count; i++) {
        if (!(run->output_names[i] = plain_name(PyTuple_GetItem(run->requested, i)))) return 0;
        run->outputs[run->output_count++] = NULL;
    }
    return 1;
}

/* Whether an array may simply take over this output. One that is an input, passed through, may not. */
static int is_own_tensor(const Run *run, OrtValue *value, Tensor *t) {
    int has_value = 0, is_tensor = 0;
    if (failed(ort->HasValue(value, &has_value)) || !has_value || failed(ort->IsTensor(value, &is_tensor)) ||
        !is_tensor || failed(ort->GetTensorElementTypeAndShapeDataReference(value, &t->type, &t->shape, &t->rank)) ||
        !ndarray_has_dtype(t->type) || failed(ort->GetTensorMutableData(value, &t->data))) {
        return 0;
    }
    for (Py_ssize_t i = 0; i < run->input_count; i++) {
        if (t->data == run->input_data[i]) return 0;
    }
    return 1;
}

static PyObject *give_outputs(PyObject *self, Run *run) {
    PyObject *list = PyList_New(run->output_count);
    for (Py_ssize_t i = 0; list && i < run->output_count; i++) {
        Tensor tensor;
        int own = is_own_tensor(run, run->outputs[i], &tensor);
        PyObject *item = NULL, *handle = value_handle(run->outputs[i]);
        run->outputs[i] = NULL;
        if (handle) item = own ? ndarray_wrap(&tensor, handle) : PyObject_CallMethod(self, "_export", "N", handle);
        if (!item || PyList_SetItem(list, i, item) < 0) Py_CLEAR(list);
    }
    return list;
}

static void let_go(Run *run) {
    for (Py_ssize_t i = 0; i < run->output_count; i++) {
        if (run->outputs[i]) ort->ReleaseValue(run->outputs[i]);
    }
    for (Py_ssize_t i = 0; i < run->input_count; i++) {
        ort->ReleaseValue(run->inputs[i]);
        Py_DECREF(run->keys[i]);
        Py_DECREF(run->arrays[i]);
    }
    Py_XDECREF(run->requested);
}

/* NULL with no exception set means that this call is not a plain one. */
static PyObject *run_plain(PyObject *self, PyObject *route, PyObject *const arguments[3], OrtRunOptions *options) {
    PyObject *names = arguments[0], *feed = arguments[1];
    if (!PyDict_CheckExact(feed) || PyDict_Size(feed) < PyLong_AsSsize_t(PyTuple_GetItem(route, 2))) return NULL;
    PyObject *result = NULL;
    Run *run = PyMem_Malloc(sizeof *run);
    if (!run) return PyErr_NoMemory();
    run->input_count = run->output_count = 0;
    run->requested = NULL;
    if (take_output_names(run, names, PyTuple_GetItem(route, 1)) && take_inputs(run, feed)) {
        OrtSession *session = ((Handle *)PyTuple_GetItem(route, 0))->pointer;
        PyThreadState *state = enter_core();
        OrtStatus *status = ort->Run(session, options, run->input_names, (const OrtValue *const *)run->inputs,
                                     run->input_count, run->output_names, run->output_count, run->outputs);
        leave_core(state);
        if (status) {
            PyObject *error = status_to_exception(status);
            if (error) result = PyObject_CallMethod(self, "_recover", "NOOO", error, names, feed, arguments[2]);
        } else {
            result = give_outputs(self, run);
        }
    }
    let_go(run);
    PyMem_Free(run);
    return result;
}

static PyObject *run_in_python(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    PyObject *positional = PyTuple_New(count), *named = PyDict_New(), *method = NULL, *result = NULL;
    int ok = positional && named;
    for (Py_ssize_t i = 0; ok && i < count; i++) PyTuple_SetItem(positional, i, Py_NewRef(args[i]));
    for (Py_ssize_t i = 0; ok && keywords && i < PyTuple_Size(keywords); i++) {
        ok = PyDict_SetItem(named, PyTuple_GetItem(keywords, i), args[count + i]) == 0;
    }
    if (ok && (method = PyObject_GetAttrString(self, "_run"))) result = PyObject_Call(method, positional, named);
    Py_XDECREF(method);
    Py_XDECREF(named);
    Py_XDECREF(positional);
    return result;
}

/* Sorts a call's arguments into the three of the official signature. */
static int sort_arguments(PyObject *const *args, Py_ssize_t count, PyObject *keywords, PyObject *sorted[3]) {
    static const char *names[] = {"output_names", "input_feed", "run_options"};
    if (count > 3) return 0;
    for (Py_ssize_t i = 0; i < count; i++) sorted[i] = args[i];
    for (Py_ssize_t i = 0; keywords && i < PyTuple_Size(keywords); i++) {
        Py_ssize_t slot = count;
        while (slot < 3 && PyUnicode_CompareWithASCIIString(PyTuple_GetItem(keywords, i), names[slot])) slot++;
        if (slot == 3) return 0;
        sorted[slot] = args[count + i];
    }
    return sorted[0] && sorted[1];
}

static PyObject *run(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    PyObject *route = ((Runner *)self)->route, *sorted[3] = {NULL, NULL, Py_None};
    if (route && route != Py_None && sort_arguments(args, count, keywords, sorted)) {
        /* Another thread may replace the session meanwhile. */
        Py_INCREF(route);
        PyObject *result = NULL;
        if (sorted[2] == Py_None) {
            result = run_plain(self, route, sorted, default_run_options);
        } else {
            PyObject *options = PyObject_GetAttrString(sorted[2], "_run_handle");
            if (!options) PyErr_Clear();
            if (options && Py_IS_TYPE(options, HandleType)) {
                result = run_plain(self, route, sorted, ((Handle *)options)->pointer);
            }
            Py_XDECREF(options);
        }
        Py_DECREF(route);
        if (result || PyErr_Occurred()) return result;
    }
    return run_in_python(self, args, count, keywords);
}

static void destroy(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((Runner *)self)->route);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF((PyObject *)type);
}

static PyMethodDef methods[] = {
    {"run", AS_METHOD(run), METH_FASTCALL | METH_KEYWORDS,
     "run($self, output_names, input_feed, run_options=None, *, output_device=None)\n--\n\n"
     "Compute the named outputs, or all of them for None, from a dict of inputs.\n"
     "With output_device=\"cuda\" they stay on the GPU, as OrtValue objects."},
    {0},
};

static PyMemberDef members[] = {{"_route", T_OBJECT, offsetof(Runner, route), 0, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_new, PyType_GenericNew},
    {Py_tp_dealloc, destroy},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec runner_spec = {"ortgpu._native.Runner", sizeof(Runner), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
