/* The binding has two jobs: let Python call any function of the core's C API, and make `run` on
 * numpy arrays fast. Everything else is written in Python. The core is never linked. */
#ifndef ORTGPU_H
#define ORTGPU_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <onnxruntime_c_api.h>

/* All that the binding calls is in this version, so newer headers do not call for a newer core. */
#define OLDEST_API 24

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* core.c */
extern const OrtApi *ort;              /* NULL until Python attaches a core */
extern OrtMemoryInfo *cpu_memory;
extern OrtRunOptions *default_run_options;
extern PyMethodDef core_functions[];
int core_init(void);
/* Consumes a failed status, and returns its exception, or raises it and returns NULL. */
PyObject *status_to_exception(OrtStatus *status);
PyObject *raise_status(OrtStatus *status);
/* Around every call that runs without the GIL, so that exit can wait for it. */
PyThreadState *enter_core(void);
void leave_core(PyThreadState *state);

/* entries.c */
PyObject *api_entries(void);

/* compile.c */
extern PyMethodDef compile_functions[];

/* handle.c: a pointer, how to release it, and what must outlive it. */
typedef void (*Release)(void *);
typedef struct {
    PyObject_HEAD
    void *pointer;
    Release release;
    PyObject *owner;
    int blocking;
} Handle;
extern PyType_Spec handle_spec;
extern PyTypeObject *HandleType;
/* Takes the pointer even if it fails. Borrows the owner. */
PyObject *handle_new(void *pointer, Release release, PyObject *owner);
PyObject *value_handle(OrtValue *value);

/* call.c */
extern PyObject *out_marker;
extern PyMethodDef call_functions[];

/* ndarray.c */
typedef struct {
    void *data;
    size_t size;
    const int64_t *shape;
    size_t rank;
    ONNXTensorElementDataType type;
} Tensor;
extern PyMethodDef ndarray_functions[];
int ndarray_init(void);
/* Whether the object is an array that is one block of aligned, native numbers or bytes. */
int ndarray_describe(PyObject *object, Tensor *tensor);
int ndarray_has_dtype(ONNXTensorElementDataType type);
/* An array over the tensor's memory. Takes the reference to the owner, even if it fails. */
PyObject *ndarray_wrap(const Tensor *tensor, PyObject *owner);

/* dlpack.c */
extern PyMethodDef dlpack_functions[];

/* recorder.c */
extern PyMethodDef recorder_functions[];

/* runner.c */
extern PyType_Spec runner_spec;

#endif
