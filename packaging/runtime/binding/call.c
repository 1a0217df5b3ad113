/* Calls a C function whose arguments are all integers and pointers, as those of the core and of
 * CUDA are. Every 64-bit ABI that we target passes such an argument as one word and lets the callee
 * ignore extra ones, so one signature serves them all.
 *
 *   int, Handle, None    the value, the pointer, NULL
 *   str                  UTF-8, refused if it holds a NUL
 *   bytes, array, buffer its memory
 *   list, tuple          an array of words, converted likewise
 *   OUT                  a zeroed word to write to; the call returns these
 */
#include "ortgpu.h"

#define MAX_WORDS 10
typedef uintptr_t Word;
typedef Word (*Function)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

enum { RETURNS_STATUS = 1, RETURNS_ERROR_CODE = 2, BLOCKS = 4 };

PyObject *out_marker;

static int to_word(PyObject *object, Word *word) {
    Tensor tensor;
    if (Py_IS_TYPE(object, HandleType)) {
        *word = (Word)((Handle *)object)->pointer;
    } else if (object == Py_None) {
        *word = 0;
    } else if (PyLong_Check(object)) {
        *word = (Word)PyLong_AsVoidPtr(object);
        if (!*word && PyErr_Occurred()) return -1;
    } else if (PyUnicode_Check(object)) {
        Py_ssize_t size;
        const char *text = PyUnicode_AsUTF8AndSize(object, &size);
        if (!text) return -1;
        if (strlen(text) != (size_t)size) {
            PyErr_Format(PyExc_ValueError, "%R holds a NUL character", object);
            return -1;
        }
        *word = (Word)text;
    } else if (ndarray_describe(object, &tensor)) {
        *word = (Word)tensor.data;
    } else {
        /* The caller's reference keeps the memory where it is; ours are never resized. */
        Py_buffer view;
        if (PyObject_GetBuffer(object, &view, PyBUF_SIMPLE) < 0) return -1;
        *word = (Word)view.buf;
        PyBuffer_Release(&view);
    }
    return 0;
}

/* The tuple keeps the items alive while the GIL is released. */
static Word *to_words(PyObject *tuple) {
    Py_ssize_t count = PyTuple_Size(tuple);
    Word *words = PyMem_Calloc(count + 1, sizeof(Word));
    if (!words) return (Word *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        if (to_word(PyTuple_GetItem(tuple, i), &words[i]) < 0) {
            PyMem_Free(words);
            return NULL;
        }
    }
    return words;
}

static PyObject *from_words(const Word *words, int count) {
    if (count == 0) return Py_NewRef(Py_None);
    if (count == 1) return PyLong_FromLongLong((long long)words[0]);
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong((long long)words[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

/* `self` is (address, flags, function that raises for an error code). */
static PyObject *call(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    Word w[MAX_WORDS] = {0}, outs[MAX_WORDS] = {0};
    PyObject *lists[MAX_WORDS] = {0}, *result = NULL;
    int out_count = 0;
    if (count > MAX_WORDS) return PyErr_Format(PyExc_TypeError, "more than %d arguments", MAX_WORDS);

    for (Py_ssize_t i = 0; i < count; i++) {
        if (args[i] == out_marker) {
            w[i] = (Word)&outs[out_count++];
        } else if (PyList_Check(args[i]) || PyTuple_Check(args[i])) {
            if (!(lists[i] = PySequence_Tuple(args[i])) || !(w[i] = (Word)to_words(lists[i]))) goto done;
        } else if (to_word(args[i], &w[i]) < 0) {
            goto done;
        }
    }

    Function function = (Function)PyLong_AsVoidPtr(PyTuple_GetItem(self, 0));
    long flags = PyLong_AsLong(PyTuple_GetItem(self, 1));
    PyThreadState *state = flags & BLOCKS ? enter_core() : NULL;
    Word returned = function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9]);
    if (state) leave_core(state);

    if (flags & RETURNS_STATUS && returned) {
        raise_status((OrtStatus *)returned);
    } else if (flags & RETURNS_ERROR_CODE && (int)returned) {
        result = PyObject_CallFunction(PyTuple_GetItem(self, 2), "i", (int)returned);
    } else if (flags & (RETURNS_STATUS | RETURNS_ERROR_CODE) || out_count) {
        result = from_words(outs, out_count);
    } else {
        result = from_words(&returned, 1);
    }
done:
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!lists[i]) continue;
        PyMem_Free((void *)w[i]);
        Py_DECREF(lists[i]);
    }
    return result;
}

static PyObject *bind_function(PyObject *module, PyObject *args, PyObject *keywords) {
    static PyMethodDef method = {"call", AS_METHOD(call), METH_FASTCALL, NULL};
    static char *names[] = {"address", "status", "blocking", "on_error", NULL};
    unsigned long long address;
    int status = 0, blocking = 0;
    PyObject *on_error = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "K|$ppO", names, &address, &status, &blocking, &on_error)) {
        return NULL;
    }
    if (!address) return PyErr_Format(PyExc_NotImplementedError, "this core lacks that function");
    int flags = status * RETURNS_STATUS | (on_error != Py_None) * RETURNS_ERROR_CODE | blocking * BLOCKS;
    PyObject *self = Py_BuildValue("KiO", address, flags, on_error);
    PyObject *function = self ? PyCFunction_NewEx(&method, self, NULL) : NULL;
    Py_XDECREF(self);
    return function;
}

PyMethodDef call_functions[] = {
    {"bind", AS_METHOD(bind_function), METH_VARARGS | METH_KEYWORDS,
     "bind(address, *, status=False, blocking=False, on_error=None)\n--\n\nA C function as a Python one."},
    {0},
};
