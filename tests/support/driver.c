/* Stands in for libcuda.so.1 and libnvidia-ml.so.1.
 *
 * DRIVER_CUDA: the newest CUDA, as in 13000. DRIVER_GPUS: generations, as in "89,90".
 * DRIVER_STATUS: what cuInit returns. DRIVER_CRASH: the name of a function that crashes.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void enter(const char *function) {
    const char *name = getenv("DRIVER_CRASH");
    if (name && !strcmp(name, function)) raise(SIGSEGV);
}

static int numbers(const char *variable, int *out) {
    char *text = getenv(variable), *end;
    int count = 0;
    for (; text && count < 16; text = end + (*end == ',')) {
        int value = strtol(text, &end, 10);
        if (end == text) break;
        out[count++] = value;
    }
    return count;
}

static int number(const char *variable) {
    int all[16] = {0};
    numbers(variable, all);
    return all[0];
}

/* As with the real ones, CUDA honours CUDA_VISIBLE_DEVICES and the management library does not. */
static int gpus(int cuda, int *out) {
    int all[16], named[16], seen = 0;
    if (!cuda || !getenv("CUDA_VISIBLE_DEVICES")) return numbers("DRIVER_GPUS", out);
    int total = numbers("DRIVER_GPUS", all), count = numbers("CUDA_VISIBLE_DEVICES", named);
    for (; seen < count && named[seen] >= 0 && named[seen] < total; seen++) out[seen] = all[named[seen]];
    return seen;
}

static int count(int cuda) { int all[16]; return gpus(cuda, all); }
static int generation(int cuda, int index) { int all[16]; gpus(cuda, all); return all[index]; }
static int name(char *out, int size, int sm) { snprintf(out, size, "Model %d", sm); return 0; }

int cuDriverGetVersion(int *out) { enter(__func__); *out = number("DRIVER_CUDA"); return 0; }
int cuInit(unsigned flags) {
    enter(__func__);
    return number("DRIVER_STATUS") ? number("DRIVER_STATUS") : count(1) ? 0 : 100;
}
int cuGetErrorName(int status, const char **out) { *out = "CUDA_ERROR_STAND_IN"; return 0; }
int cuDeviceGetCount(int *out) { *out = count(1); return 0; }
int cuDeviceGet(int *out, int index) { *out = index; return 0; }
int cuDeviceGetName(char *out, int size, int device) { return name(out, size, generation(1, device)); }
int cuDeviceGetAttribute(int *out, int which, int device) {
    *out = which == 75 ? generation(1, device) / 10 : generation(1, device) % 10;
    return 0;
}

int nvmlInit_v2(void) { enter(__func__); return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlSystemGetDriverVersion(char *out, unsigned size) { snprintf(out, size, "580.1.2"); return 0; }
int nvmlDeviceGetCount_v2(unsigned *out) { *out = count(0); return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, intptr_t *out) { *out = generation(0, index); return 0; }
int nvmlDeviceGetName(intptr_t device, char *out, unsigned size) { return name(out, size, device); }
int nvmlDeviceGetCudaComputeCapability(intptr_t device, int *major, int *minor) {
    *major = device / 10, *minor = device % 10;
    return 0;
}
