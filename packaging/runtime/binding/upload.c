/* Copies a large array to a CUDA device through pinned memory. Several threads fill that memory piece by piece, and
 * the calling thread queues each piece for the device as soon as it is filled. Only the calling thread calls CUDA.
 *
 * It waits for no helper that has not taken a piece, so a helper may start late, or never. */
#include "ortgpu.h"
#include "system.h"

#include <stdlib.h>
#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#endif

#define PIECE ((size_t)256 << 10)
/* One thread fills pinned memory at a tenth of the speed at which the device takes it. More than eight gain little. */
#define MOST_HELPERS 7

/* cuMemcpyAsync. */
typedef int (*QueueCopy)(void *destination, const void *source, size_t size, void *stream);

/* Shared by the threads. The last one to leave frees it. */
typedef struct {
    char *pinned;
    const char *source;
    size_t size;
    long piece_count;
    volatile long pieces_taken;
    volatile long users;
    volatile long is_filled[];
} Upload;

/* A thread that sleeps between uploads. Waking one is quicker than starting one. */
typedef struct {
    PyThread_type_lock wake; /* NULL until the thread has started */
    Upload *upload;
    volatile long is_busy;
} Helper;

/* They are started and given work under the GIL. A forked child has none of the threads, and so no help. */
static Helper helpers[MOST_HELPERS];

/* Copies to memory that only the device will read, so it bypasses the processor's cache where it can. */
static void copy_to_pinned(char *pinned, const char *source, size_t size) {
    size_t done = 0;
#if defined(__x86_64__) || defined(_M_X64)
    enum { LINE = 64, PAGE = 4096 };
    for (; done + LINE <= size; done += LINE) {
        /* The processor's own prefetching stops at the end of a page. */
        _mm_prefetch(source + done + PAGE, _MM_HINT_T1);
        for (size_t at = done; at < done + LINE; at += sizeof(__m128i)) {
            _mm_stream_si128((__m128i *)(pinned + at), _mm_loadu_si128((const __m128i *)(source + at)));
        }
    }
    _mm_sfence();
#endif
    memcpy(pinned + done, source + done, size - done);
}

static size_t start_of(const Upload *upload, long piece) {
    if (piece == upload->piece_count) return upload->size;
    return piece * PIECE;
}

/* Returns 0 if no piece was left. */
static int fill_next_piece(Upload *upload) {
    if (ATOMIC_ADD(&upload->pieces_taken, 0) >= upload->piece_count) return 0;
    long piece = ATOMIC_ADD(&upload->pieces_taken, 1) - 1;
    if (piece >= upload->piece_count) return 0;
    size_t start = start_of(upload, piece);
    copy_to_pinned(upload->pinned + start, upload->source + start, start_of(upload, piece + 1) - start);
    ATOMIC_ADD(&upload->is_filled[piece], 1);
    return 1;
}

static void leave(Upload *upload) {
    if (ATOMIC_ADD(&upload->users, -1) == 0) free(upload);
}

static void help(void *argument) {
    Helper *helper = argument;
    for (;;) {
        PyThread_acquire_lock(helper->wake, WAIT_LOCK);
        while (fill_next_piece(helper->upload)) continue;
        leave(helper->upload);
        ATOMIC_ADD(&helper->is_busy, -1);
    }
}

/* Returns 0 if the system has no thread to give. */
static int start_helper(Helper *helper) {
    helper->wake = PyThread_allocate_lock();
    if (!helper->wake) return 0;
    PyThread_acquire_lock(helper->wake, WAIT_LOCK);
    if (PyThread_start_new_thread(help, helper) != (unsigned long)-1) return 1;
    PyThread_free_lock(helper->wake);
    helper->wake = NULL;
    return 0;
}

/* A helper that is busy with another thread's upload is left to it. */
static void ask_for_help(Helper *helper, Upload *upload) {
    if (ATOMIC_ADD(&helper->is_busy, 0)) return;
    if (!helper->wake && !start_helper(helper)) return;
    ATOMIC_ADD(&helper->is_busy, 1);
    ATOMIC_ADD(&upload->users, 1);
    helper->upload = upload;
    PyThread_release_lock(helper->wake);
}

/* Even after a failure, it goes on until no thread reads the source. */
static int fill_and_queue(Upload *upload, QueueCopy queue_copy, char *destination, void *stream) {
    int status = 0;
    long queued = 0;
    while (queued < upload->piece_count) {
        if (!fill_next_piece(upload)) YIELD_THREAD();
        long filled = queued;
        while (filled < upload->piece_count && ATOMIC_ADD(&upload->is_filled[filled], 0)) filled++;
        size_t start = start_of(upload, queued);
        size_t size = start_of(upload, filled) - start;
        if (size && !status) status = queue_copy(destination + start, upload->pinned + start, size, stream);
        queued = filled;
    }
    return status;
}

static PyObject *upload_through(PyObject *module, PyObject *args) {
    unsigned long long queue_copy, destination, pinned, source, size, stream;
    int wanted;
    if (!PyArg_ParseTuple(args, "KKKKKKi", &queue_copy, &destination, &pinned, &source, &size, &stream, &wanted)) {
        return NULL;
    }
    long piece_count = (long)((size + PIECE - 1) / PIECE);
    Upload *upload = calloc(1, sizeof *upload + piece_count * sizeof(long));
    if (!upload) return PyErr_NoMemory();
    upload->pinned = (char *)(uintptr_t)pinned;
    upload->source = (const char *)(uintptr_t)source;
    upload->size = (size_t)size;
    upload->piece_count = piece_count;
    upload->users = 1;
    for (int i = 0; i < wanted && i < MOST_HELPERS; i++) ask_for_help(&helpers[i], upload);

    PyThreadState *state = enter_core();
    int status = fill_and_queue(upload, (QueueCopy)(uintptr_t)queue_copy, (char *)(uintptr_t)destination,
                                (void *)(uintptr_t)stream);
    leave(upload);
    leave_core(state);
    return PyLong_FromLong(status);
}

PyMethodDef upload_functions[] = {
    {"upload_through", upload_through, METH_VARARGS,
     "upload_through(queue_copy, destination, pinned, source, size, stream, helpers)\n--\n\n"
     "Queue a copy to the device, and return CUDA's status. `pinned` starts a page, and is in use until the\n"
     "stream has done the copy."},
    {0},
};
