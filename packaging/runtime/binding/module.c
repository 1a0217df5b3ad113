#include "ortgpu.h"

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "ortgpu._native",
    .m_size = -1,
};

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    out_marker = PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type);
    if (PyModule_AddObjectRef(module, "OUT", out_marker) < 0 || ndarray_init() < 0 || core_init() < 0 ||
        PyModule_AddFunctions(module, core_functions) < 0 ||
        PyModule_AddFunctions(module, call_functions) < 0 ||
        PyModule_AddFunctions(module, compile_functions) < 0 ||
        PyModule_AddFunctions(module, ndarray_functions) < 0 ||
        PyModule_AddFunctions(module, dlpack_functions) < 0 ||
        PyModule_AddFunctions(module, recorder_functions) < 0 ||
        !(HandleType = add_type(module, &handle_spec)) || !add_type(module, &runner_spec)) {
        Py_DECREF(module);
        return NULL;
    }
    return module;
}
