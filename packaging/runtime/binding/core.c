/* The process's one core: attaching it, its errors, and leaving it safely at exit. */
#include "ortgpu.h"

#ifdef _WIN32
#include <windows.h>
#define ATOMIC_ADD(counter, step) InterlockedAdd(counter, step)
#define NAP() Sleep(1)
#else
#include <pthread.h>
#include <unistd.h>
#define ATOMIC_ADD(counter, step) __atomic_add_fetch(counter, step, __ATOMIC_SEQ_CST)
#define NAP() usleep(1000)
#endif

const OrtApi *ort;
OrtMemoryInfo *cpu_memory;
OrtRunOptions *default_run_options;

static PyObject *make_exception;
static volatile long calls_in_flight;

PyObject *status_to_exception(OrtStatus *status) {
    const char *message = ort->GetErrorMessage(status);
    PyObject *error = PyObject_CallFunction(make_exception, "iy", (int)ort->GetErrorCode(status), message);
    ort->ReleaseStatus(status);
    return error;
}

PyObject *raise_status(OrtStatus *status) {
    PyObject *error = status_to_exception(status);
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyThreadState *enter_core(void) {
    ATOMIC_ADD(&calls_in_flight, 1);
    return PyEval_SaveThread();
}

void leave_core(PyThreadState *state) {
    /* Counted down first: once Python is exiting, a daemon thread never gets the GIL back. */
    ATOMIC_ADD(&calls_in_flight, -1);
    PyEval_RestoreThread(state);
}

/* The core's static destructors would crash a daemon thread that is still inside it. The wait is
 * bounded, as such a thread may be stuck in a Python callback. */
static void wait_for_calls(void) {
    if (default_run_options) ort->ReleaseStatus(ort->RunOptionsSetTerminate(default_run_options));
    for (int waited = 0; waited < 30000 && ATOMIC_ADD(&calls_in_flight, 0) > 0; waited++) NAP();
}

#ifndef _WIN32
static void forget_parents_calls(void) { calls_in_flight = 0; }
#endif

int core_init(void) {
#ifndef _WIN32
    pthread_atfork(NULL, NULL, forget_parents_calls);
#endif
    if (Py_AtExit(wait_for_calls) == 0) return 0;
    PyErr_SetString(PyExc_ImportError, "no room for another exit function");
    return -1;
}

static PyObject *attach(PyObject *module, PyObject *args) {
    unsigned long long address;
    PyObject *factory;
    if (!PyArg_ParseTuple(args, "KO", &address, &factory)) return NULL;
    const OrtApiBase *base = ((const OrtApiBase *(*)(void))(uintptr_t)address)();
    const OrtApi *api = base->GetApi(OLDEST_API);
    if (!api) {
        return PyErr_Format(PyExc_OSError, "ONNX Runtime %s is older than 1.%d", base->GetVersionString(),
                            OLDEST_API);
    }
    ort = api;
    Py_XDECREF(make_exception);
    make_exception = Py_NewRef(factory);
    OrtStatus *status = ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &cpu_memory);
    if (!status) status = ort->CreateRunOptions(&default_run_options);
    return status ? raise_status(status) : api_entries();
}

static PyObject *get_default_run_options(PyObject *module, PyObject *unused) {
    return PyLong_FromVoidPtr(default_run_options);
}

PyMethodDef core_functions[] = {
    {"default_run_options", get_default_run_options, METH_NOARGS, "The options that exit terminates."},
    {"attach", attach, METH_VARARGS,
     "attach(get_api_base, make_exception)\n--\n\nAdopt a loaded core. Returns its functions by name."},
    {0},
};
