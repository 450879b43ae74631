/* Runs a program under ptrace and reports, one event at a time, what its threads and all their
 * descendants do. The thread that an event names stays stopped until the next call for an event.
 *
 * Use a tracer from the thread that made it, and only one at a time. While it lives, SIGCHLD is
 * blocked. Other children of the caller are left alone. */
#ifndef UBOUND_TRACER_H
#define UBOUND_TRACER_H

#include <signal.h>
#include <stdint.h>

#include "runner/trace/aside.h"
#include "runner/trace/registers.h"
#include "runner/trace/spawn.h"

#define UB_NO_DEADLINE G_MAXINT64

/* With its jitter, this keeps samples 1 ms apart. Closer stops would distort the program's time. */
#define UB_DENSE_SAMPLE_PERIOD 1.35e-3

typedef struct UbTracer UbTracer;

typedef struct {
    UbProgram program;
    bool dies_with_tracer; /* otherwise the program goes on when the tracer is freed or killed */
    /* Signals to ubound that become events instead of being delivered; may be NULL. */
    const sigset_t *caught_signals;
    bool reports_loading; /* by UB_EVENT_LOADED, which slows each exec */
} UbTraceOptions;

typedef enum {
    UB_EVENT_SAMPLE,
    UB_EVENT_SIGNAL,          /* is about to be delivered */
    UB_EVENT_THREAD_CREATED,  /* names the new thread, which has not run yet */
    UB_EVENT_PROCESS_CREATED, /* likewise */
    UB_EVENT_EXEC,            /* the new program has not run yet; always the first event */
    UB_EVENT_LOADED,          /* its libraries are mapped, but still only its loader has run */
    UB_EVENT_PTRACE,          /* the thread is about to trace; see ub_tracer_detach */
    UB_EVENT_ASIDE,           /* the thread is about to be let go for good; it may be running */
    UB_EVENT_THREAD_EXIT,     /* a thread that was killed or let go may be gone already */
    /* In these, no thread is stopped. */
    UB_EVENT_PROCESS_EXIT,
    UB_EVENT_CAUGHT_SIGNAL,
    UB_EVENT_DEADLINE,
    UB_EVENT_END /* nothing is left to wait for */
} UbEventKind;

typedef struct {
    UbEventKind kind;
    pid_t pid, tid;
    int64_t stopped_at;    /* about when, on the clock of g_get_monotonic_time */
    uint64_t pc;           /* SAMPLE and SIGNAL */
    bool in_kernel;        /* SAMPLE: the thread was in a system call or a page fault */
    int core;              /* SAMPLE */
    double cpu_seconds;    /* SAMPLE and THREAD_EXIT: used by the thread since its last sample */
    double queued_seconds; /* likewise: spent waiting for a processor */
    siginfo_t signal;      /* SIGNAL and CAUGHT_SIGNAL */
    pid_t parent;          /* PROCESS_CREATED */
    bool shares_memory;    /* PROCESS_CREATED: with its parent, as after vfork */
    pid_t former_tid;      /* EXEC: the thread that called it takes over the id of the process */
    int wait_status;       /* PROCESS_EXIT */
    UbAside aside;         /* ASIDE */
} UbEvent;

/* Starts the program. If exec itself fails, the error is UB_ERROR_INPUT and *exec_errno, which may
 * be NULL, says why; otherwise that is 0. */
UbTracer *ub_tracer_spawn(const UbTraceOptions *options, int *exec_errno, GError **error);

/* Takes over a running process and its descendants, which go on when the tracer is freed or killed.
 * They are announced as if they had just started, UB_EVENT_EXEC first, and their CPU time counts
 * from now. A descendant that cannot be traced gets only a UB_EVENT_ASIDE.
 *
 * A stop would renew the timeout of a wait whose start is unknown. So a thread that sleeps in a
 * call that can be cut is not stopped for the event that announces it, nor by
 * ub_tracer_stop_process or ub_tracer_detach. It stays traced until the caller exits, and an
 * ignored signal can cut its call once the tracer is freed: free it last. */
UbTracer *ub_tracer_attach(pid_t pid, const sigset_t *caught_signals, GError **error);

/* Kills or detaches from what is left, as the options say. A transfer that was cut gets a few
 * seconds to end first. Accepts NULL. */
void ub_tracer_free(UbTracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbTracer, ub_tracer_free)

/* The process that was started or attached to. */
pid_t ub_tracer_root(const UbTracer *tracer);

/* Lets the last event's thread go on, and sleeps until the next event. The deadline is on the clock
 * of g_get_monotonic_time. */
UbEvent ub_tracer_next(UbTracer *tracer, int64_t deadline);

/* Like that, with a deadline that has passed; but it takes the sample that is due. */
UbEvent ub_tracer_poll(UbTracer *tracer);

/* Lets the last event's thread go on now. */
void ub_tracer_release(UbTracer *tracer);

/* When the next sample is due. */
int64_t ub_tracer_next_sample(const UbTracer *tracer);

/* That thread gets about every other sample while it runs. */
void ub_tracer_favour(UbTracer *tracer, pid_t tid);

/* The mean for a lone thread, in seconds. At 0, as at the start, no samples are taken. */
void ub_tracer_set_sample_period(UbTracer *tracer, double seconds);

/* While that is 0: takes one sample, that many seconds from now. */
void ub_tracer_sample_once(UbTracer *tracer, double seconds);

/* Whether to await each sample on the core of its thread, and so stop that where it is. From
 * another core the tracer could displace a second thread first, and find the first waiting for it.
 * But where a core is free, the thread would move there after each stop, and lose its caches. */
void ub_tracer_share_cores(UbTracer *tracer, bool shares);

/* How many threads have lately been found running, but at least 1. */
int ub_tracer_busy_threads(const UbTracer *tracer);

/* Stops all threads of a process, and keeps them and any new ones stopped until it is resumed.
 * Whatever happens meanwhile is reported by later events.
 *
 * Returns the threads (pid_t) whose registers can be used; the caller owns the array. It lacks a
 * sleeper that ub_tracer_attach spares, which may wake, and a thread that waits in vfork, whose
 * child is another process and keeps running. Returns NULL, with
 * the process running, if it is ending or calling exec, or a thread does not stop in a second. */
GArray *ub_tracer_stop_process(UbTracer *tracer, pid_t pid);
void ub_tracer_resume_process(UbTracer *tracer, pid_t pid);

/* Of a stopped process: whether each other thread that uses its memory is in a system call. */
bool ub_tracer_others_sleep(const UbTracer *tracer, pid_t pid);

/* Makes a stopped thread run a system call, and puts it back as it was. False if the thread is in a
 * system call or has a signal to take, or if it is killed meanwhile. */
bool ub_tracer_call(UbTracer *tracer, pid_t tid, const UbSystemCall *call, int64_t *result);

/* Lets every process go on untraced, with the signals that it was about to get; the current event's
 * thread last. The one event that is still to come is the exit of the root. With `finishes_calls`,
 * a thread whose system call was cut stays traced until that is done, so that event must be
 * awaited. */
void ub_tracer_detach(UbTracer *tracer, bool finishes_calls);

/* Whether job control has stopped the root. */
bool ub_tracer_root_is_suspended(const UbTracer *tracer);

/* Kills and reaps every traced process. No event is left. */
void ub_tracer_kill(UbTracer *tracer);

#endif
