#include "ubound/threads.h"

#include <glib.h>

#include "ubound/heap.h"

typedef struct {
    int parts, next_part;
    void (*do_part)(void *context, int thread, int part);
    void *context;
    GAsyncQueue *done;
} Task;

/* Threads stay, with their caches. Linux also finds an idle core for one that wakes, but often
 * starts a new one on a busy core. */
static GAsyncQueue *tasks_of[UB_MOST_THREADS];

int ub_threads_for(int parts, int parts_for_thread) {
    int cores = MIN((int)g_get_num_processors(), UB_MOST_THREADS);
    return CLAMP(parts / parts_for_thread, 1, cores);
}

static void work(Task *task, int thread) {
    for (int part = thread; part < task->parts; part = g_atomic_int_add(&task->next_part, 1))
        task->do_part(task->context, thread, part);
}

static void *serve(void *number) {
    int thread = GPOINTER_TO_INT(number);
    ub_reserve_heap();
    for (;;) {
        Task *task = g_async_queue_pop(tasks_of[thread]);
        g_autoptr(GAsyncQueue) done = g_async_queue_ref(task->done);
        work(task, thread);
        g_async_queue_push(done, task);
    }
    return NULL;
}

/* Returns how many there are, with the caller's. */
static int start_threads(int wanted) {
    for (int thread = 1; thread < wanted; thread++) {
        if (tasks_of[thread])
            continue;
        tasks_of[thread] = g_async_queue_new();
        GThread *started = g_thread_try_new(NULL, serve, GINT_TO_POINTER(thread), NULL);
        if (!started) {
            g_clear_pointer(&tasks_of[thread], g_async_queue_unref);
            return thread;
        }
        g_thread_unref(started);
    }
    return wanted;
}

void ub_share_parts(int parts, int threads, void (*do_part)(void *context, int thread, int part),
                    void *context) {
    threads = start_threads(threads);
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    Task task = {parts, threads, do_part, context, done};
    for (int thread = 1; thread < threads; thread++)
        g_async_queue_push(tasks_of[thread], &task);
    work(&task, 0);
    for (int thread = 1; thread < threads; thread++)
        g_async_queue_pop(done);
}
