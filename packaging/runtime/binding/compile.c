/* The functions of the core's second table, OrtCompileApi. As in entries.c, the header gives their places. */
#include "ortgpu.h"

#include <stddef.h>

#define ENTRY(key, name) {key, offsetof(OrtCompileApi, name)}
#define SETTER(name) {#name, offsetof(OrtCompileApi, ModelCompilationOptions_##name)}

static const struct {
    const char *name;
    size_t offset;
} entries[] = {
    ENTRY("compile", CompileModel),
    ENTRY("create", CreateModelCompilationOptionsFromSessionOptions),
    ENTRY("release", ReleaseModelCompilationOptions),
    SETTER(SetEpContextBinaryInformation),
    SETTER(SetEpContextEmbedMode),
    SETTER(SetFlags),
    SETTER(SetGraphOptimizationLevel),
    SETTER(SetInputModelFromBuffer),
    SETTER(SetInputModelPath),
    SETTER(SetOutputModelBuffer),
    SETTER(SetOutputModelExternalInitializersFile),
    SETTER(SetOutputModelGetInitializerLocationFunc),
    SETTER(SetOutputModelPath),
    SETTER(SetOutputModelWriteFunc),
};

static PyObject *compile_entries(PyObject *module, PyObject *unused) {
    const OrtCompileApi *api = ort ? ort->GetCompileApi() : NULL;
    if (!api) return PyErr_Format(PyExc_NotImplementedError, "this core can't compile models");
    PyObject *table = PyDict_New();
    for (size_t i = 0; table && i < COUNT(entries); i++) {
        uintptr_t address;
        memcpy(&address, (const char *)api + entries[i].offset, sizeof address);
        PyObject *entry = PyLong_FromUnsignedLongLong(address);
        if (!entry || PyDict_SetItemString(table, entries[i].name, entry) < 0) Py_CLEAR(table);
        Py_XDECREF(entry);
    }
    return table;
}

PyMethodDef compile_functions[] = {
    {"compile_entries", compile_entries, METH_NOARGS,
     "compile_entries()\n--\n\nThe addresses of OrtCompileApi's functions, by name."},
    {0},
};
