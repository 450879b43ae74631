#include "ubound/threads.h"

#include <glib.h>
#include <malloc.h>

enum { KEPT_BYTES = 32 << 20 };

typedef struct {
    int number, parts;
    int *next_part;
    void (*do_part)(void *context, int thread, int part);
    void *context;
} Worker;

int ub_threads_for(int parts, int parts_for_thread) {
    int cores = MIN((int)g_get_num_processors(), UB_MOST_THREADS);
    return CLAMP(parts / parts_for_thread, 1, cores);
}

static void *work(void *data) {
    const Worker *worker = data;
    for (int part; (part = g_atomic_int_add(worker->next_part, 1)) < worker->parts;)
        worker->do_part(worker->context, worker->number, part);
    return NULL;
}

void ub_share_parts(int parts, int threads, void (*do_part)(void *context, int thread, int part),
                    void *context) {
    /* Each part frees what the next one needs, and fresh pages would cost a fault each. */
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    int next_part = 0;
    Worker workers[UB_MOST_THREADS];
    GThread *started[UB_MOST_THREADS] = {NULL};
    for (int i = threads; i-- > 0;) {
        workers[i] = (Worker){i, parts, &next_part, do_part, context};
        started[i] = i > 0 ? g_thread_try_new(NULL, work, &workers[i], NULL) : work(&workers[i]);
    }
    for (int i = 0; i < threads; i++)
        g_clear_pointer(&started[i], g_thread_join);
}
