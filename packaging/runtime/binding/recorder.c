/* A CUPTI callback that notes each module which the driver loads. It is in C because it runs under the
 * driver's locks, where waiting for the GIL could deadlock, and also while Python shuts down. */
#include "ortgpu.h"

#ifdef __linux__
#include <stdio.h>
#include <unistd.h>

typedef struct {
    uint32_t id;
    size_t size;
    const unsigned char *code;
} Module;

typedef struct {
    void *context, *stream;
    const Module *module;
} Resource;

static uint32_t crc_table[256];

static void on_module(void *descriptor, int domain, uint32_t event, const Resource *resource) {
    uint32_t crc = ~0u;
    for (size_t i = 0; i < resource->module->size; i++)
        crc = crc_table[(crc ^ resource->module->code[i]) & 0xFF] ^ crc >> 8;
    char line[64];
    int length = snprintf(line, sizeof line, "{\"module\": \"%zu:%08x\"}\n", resource->module->size, ~crc);
    /* A profile with a module missing would be wrong, and there is no one to raise an error to. */
    if (write((int)(intptr_t)descriptor, line, length) != length) {
        perror("ortgpu: cannot record the profile");
        _exit(1);
    }
}

static PyObject *module_recorder(PyObject *module, PyObject *unused) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
        crc_table[byte] = crc;
    }
    return PyLong_FromSize_t((size_t)on_module);
}
#endif

PyMethodDef recorder_functions[] = {
#ifdef __linux__
    {"module_recorder", module_recorder, METH_NOARGS, "The callback's address. Its user data is a descriptor."},
#endif
    {NULL, NULL, 0, NULL},
};
