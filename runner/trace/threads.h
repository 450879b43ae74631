/* The tracer's record of its threads. A wait status goes in; events come out, in order. A stopped
 * thread goes on as soon as its event has been dealt with and its process is not held. */
#ifndef UBOUND_THREADS_H
#define UBOUND_THREADS_H

#include "runner/trace/calls.h"
#include "runner/trace/proc.h"
#include "runner/trace/sampler.h"
#include "runner/trace/tracer.h"

typedef struct {
    pid_t pid, tid;
    bool is_stopped;       /* in a ptrace stop that has been waited for */
    bool is_group_stopped; /* by job control, so it must not run when we let go of it */
    bool is_interrupted;   /* and has not stopped since */
    bool is_leaving;       /* so it is let go at its next stop */
    bool is_spared;        /* from an interrupt, so it is held or let go only when it next stops */
    bool wants_sample;     /* interrupted for a sample that has not come yet */
    bool waits_in_vfork;   /* where nothing stops it, but from where it returns only to a stop */
    bool is_exiting;       /* has reached its last stop */
    bool ends_process;     /* exits because all threads of its process do, or because of an exec */
    int core;              /* when it was last polled */
    int signal;            /* to deliver when it goes on */
    int64_t asked_at;      /* for that sample */
    uint64_t event_serial; /* of the event that it is stopped for, or 0 */
    UbThreadTimes sampled; /* at its last sample */
    double kernel_seconds; /* of its samples in the kernel */
    long page_faults;      /* at its last sample; only on AArch64 */
    UbCalls calls;
} UbThread;

typedef struct {
    GHashTable *by_tid; /* UbThread */
    GHashTable *held;   /* the ids of the processes that are kept stopped */
    GQueue events;
    uint64_t last_serial;
    pid_t current_tid; /* these two are of the event that was taken last */
    uint64_t current_serial;
    UbSampler *sampler;
    pid_t last_asked; /* for a sample */
    int times_file;   /* of that thread, opened while it still ran; or -1 */
    pid_t root;
    bool is_drained; /* no wait status is left but those that a pending SIGCHLD announces */
    bool root_is_reaped, root_is_let_go;
    bool is_detaching; /* so threads are let go at their next stop, with no event */
    pid_t last_to_go;
    bool reports_loading;
    bool finishes_calls;  /* before it lets go of their threads */
    bool spares_sleepers; /* when it detaches; see ub_tracer_attach */
} UbThreads;

void ub_threads_init(UbThreads *threads, pid_t root);
void ub_threads_clear(UbThreads *threads);

/* Queues the event that announces a thread which was seized as it ran. */
void ub_threads_adopt(UbThreads *threads, pid_t pid, pid_t tid);

UbThread *ub_threads_find(const UbThreads *threads, pid_t tid);
void ub_threads_absorb(UbThreads *threads, pid_t tid, int wait_status);

/* False if the thread has gone. */
bool ub_thread_interrupt(UbThread *thread);

/* Reports UB_EVENT_ASIDE. The thread is let go after that, or at its next stop. */
void ub_threads_leave(UbThreads *threads, UbThread *thread, UbAside aside);

/* Reports UB_EVENT_ASIDE for a process that is not traced. */
void ub_threads_pass_over(UbThreads *threads, pid_t pid, UbAside aside);

/* Lets the thread go on if nothing keeps it. A detached thread is forgotten. */
void ub_threads_settle(UbThreads *threads, UbThread *thread);

/* False if none is queued. The event's thread stays stopped until the event is finished. */
bool ub_threads_take_event(UbThreads *threads, UbEvent *event);
void ub_threads_finish_event(UbThreads *threads);
void ub_threads_put_back_event(UbThreads *threads, const UbEvent *event);

/* See ub_tracer_call. */
bool ub_threads_call(UbThreads *threads, pid_t tid, const UbSystemCall *call, int64_t *result);

/* Whether an exec of the process, or the exit of all its threads, is waiting to be dealt with. */
bool ub_threads_process_is_changing(const UbThreads *threads, pid_t pid);

#endif
