/* Waiting. Between events the tracer sleeps in sigtimedwait, until SIGCHLD announces a wait status
 * or a sample falls due. */
#include "runner/trace/tracer.h"

#include <linux/kcmp.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/trace/attach.h"
#include "runner/trace/proc.h"
#include "runner/trace/threads.h"

enum {
    FOLLOW_EVERYTHING = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                        PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
                        PTRACE_O_TRACESYSGOOD,
    /* Since Linux 4.7 a wait always sees tracees; these flags hide all ordinary children. */
    ONLY_TRACEES = (int)(__WCLONE | __WNOTHREAD),
    STOP_PATIENCE = G_USEC_PER_SEC,
    TRANSFER_PATIENCE = 3 * G_USEC_PER_SEC,
    SAMPLE_PATIENCE = 200,
    LONGEST_SPIN = 80,
    NANOSECONDS_PER_MICROSECOND = 1000
};

struct UbTracer {
    UbThreads threads;
    UbSignalState native_signals;
    sigset_t awaited_signals;
    bool dies_with_tracer;
};

typedef enum { WAIT_ABSORBED, WAIT_NOT_YET, WAIT_NOTHING_LEFT } WaitOutcome;

/* Like waitpid without waiting, for one tracee or for any. A signal whose stop has been waited for
 * is lost if ubound is killed. So that stop is only looked at, until it is in the way of others. */
static pid_t take_status(const UbThreads *threads, pid_t wanted, int *status) {
    for (;;) {
        siginfo_t news = {0};
        if (waitid(wanted > 0 ? P_PID : P_ALL, (id_t)wanted, &news,
                   WEXITED | WNOHANG | WNOWAIT | ONLY_TRACEES) != 0)
            return -1;
        if (news.si_pid == 0)
            return 0;
        if (news.si_code != CLD_TRAPPED || news.si_status >= NSIG) {
            if (waitpid(news.si_pid, status, ONLY_TRACEES | WNOHANG) > 0)
                return news.si_pid;
            continue;
        }
        const UbThread *thread = ub_threads_find(threads, news.si_pid);
        *status = W_STOPCODE(news.si_status);
        if (!thread || !thread->is_stopped)
            return news.si_pid;
        /* It may have been killed since. */
        int seen = *status;
        if (waitpid(news.si_pid, status, ONLY_TRACEES | WNOHANG) > 0 && *status != seen)
            return news.si_pid;
    }
}

/* Waiting for any thread makes the kernel go through them all, so that is done only after news. */
static WaitOutcome poll_tracees(UbThreads *threads, pid_t announced) {
    if (threads->is_drained && !threads->is_detaching)
        return WAIT_NOT_YET;
    int status;
    pid_t tid = announced > 0 ? take_status(threads, announced, &status) : 0;
    if (tid <= 0)
        tid = take_status(threads, 0, &status);
    threads->is_drained = tid == 0;
    if (tid <= 0 && (threads->is_detaching || threads->root_is_let_go) && !threads->root_is_reaped)
        tid = waitpid(threads->root, &status, WNOHANG);
    if (tid <= 0)
        return tid == 0 ? WAIT_NOT_YET : WAIT_NOTHING_LEFT;
    ub_threads_absorb(threads, tid, status);
    return WAIT_ABSORBED;
}

/* Returns the signal that ended the sleep, or -1. */
static int sleep_until(const sigset_t *signals, int64_t time, siginfo_t *info) {
    int64_t now = g_get_monotonic_time();
    int64_t left = MAX(time - now, 0);
    struct timespec timeout = {.tv_sec = left / G_USEC_PER_SEC,
                               .tv_nsec = left % G_USEC_PER_SEC * NANOSECONDS_PER_MICROSECOND};
    return sigtimedwait(signals, info, &timeout);
}

static sigset_t with_child_signal(const sigset_t *others) {
    sigset_t signals;
    sigemptyset(&signals);
    if (others)
        signals = *others;
    sigaddset(&signals, SIGCHLD);
    return signals;
}

/* Absorbs one wait status. False if none comes in time. */
static bool await_status(UbThreads *threads, int64_t deadline) {
    sigset_t child_signal = with_child_signal(NULL);
    threads->is_drained = false;
    while (g_get_monotonic_time() < deadline) {
        int status;
        pid_t tid = take_status(threads, 0, &status);
        if (tid > 0)
            ub_threads_absorb(threads, tid, status);
        if (tid != 0)
            return tid > 0;
        sleep_until(&child_signal, deadline, NULL);
    }
    return false;
}

static bool interrupt(UbThread *thread) {
    return !thread->is_stopped && !thread->is_group_stopped && !thread->wants_sample &&
           !thread->is_exiting && ub_thread_interrupt(thread);
}

/* A thread that gets many signals is often found at the stop that has just woken the tracer. */
static bool poll_thread(pid_t tid, void *threads) {
    UbThread *thread = ub_threads_find(threads, tid);
    UbThreadStatistics statistics = ub_proc_statistics(tid);
    char state = statistics.state;
    thread->core = statistics.core;
    if (state == UB_STATE_ASLEEP)
        ub_calls_note_sleep(&thread->calls, tid);
    bool is_busy = state == UB_STATE_RUNNING || state == UB_STATE_IN_TRACER_STOP;
    /* A cut call could not be finished there. */
    if ((is_busy || state == UB_STATE_ASLEEP) && !thread->is_leaving && !thread->is_exiting &&
        !ub_proc_is_readable(tid))
        ub_threads_leave(threads, thread, UB_ASIDE_UNREADABLE);
    return is_busy && !thread->is_leaving;
}

static void request_sample(pid_t tid, void *context) {
    UbThreads *threads = context;
    UbThread *thread = ub_threads_find(threads, tid);
    thread->wants_sample |= interrupt(thread);
    thread->asked_at = g_get_monotonic_time();
    close(threads->times_file);
    threads->times_file = ub_proc_open_times(tid);
    threads->last_asked = tid;
}

UbEvent ub_tracer_next(UbTracer *tracer, int64_t deadline) {
    UbThreads *threads = &tracer->threads;
    ub_threads_finish_event(threads);
    UbEvent event;
    pid_t announced = 0;
    while (!ub_threads_take_event(threads, &event)) {
        int64_t now = g_get_monotonic_time();
        if (now >= deadline)
            return (UbEvent){.kind = UB_EVENT_DEADLINE};
        if (now >= ub_sampler_due(threads->sampler))
            ub_sampler_tick(threads->sampler, poll_thread, request_sample, threads);

        WaitOutcome outcome = poll_tracees(threads, announced);
        announced = 0;
        if (outcome == WAIT_NOTHING_LEFT)
            return (UbEvent){.kind = UB_EVENT_END};
        if (outcome == WAIT_ABSORBED)
            continue;
        const UbThread *asked = ub_threads_find(threads, threads->last_asked);
        if (!asked || !asked->wants_sample)
            ub_sampler_move_to_next(threads->sampler);
        /* A core that has gone idle is slow to wake, and the thread would wait for that. */
        bool spins = asked && asked->wants_sample && asked->core != sched_getcpu() &&
                     now - asked->asked_at < LONGEST_SPIN;
        siginfo_t info;
        int64_t due = spins ? now : ub_sampler_due(threads->sampler);
        int signal = sleep_until(&tracer->awaited_signals, MIN(deadline, due), &info);
        if (signal == SIGCHLD) {
            threads->is_drained = false;
            announced = info.si_pid;
        } else if (signal > 0) {
            return (UbEvent){.kind = UB_EVENT_CAUGHT_SIGNAL, .signal = info};
        }
    }
    return event;
}

UbEvent ub_tracer_poll(UbTracer *tracer) {
    UbThreads *threads = &tracer->threads;
    ub_threads_finish_event(threads);
    if (g_get_monotonic_time() >= ub_sampler_due(threads->sampler))
        ub_sampler_tick(threads->sampler, poll_thread, request_sample, threads);
    const UbThread *asked = ub_threads_find(threads, threads->last_asked);
    bool awaits_sample = asked && asked->wants_sample;
    threads->is_drained = false;
    WaitOutcome outcome = poll_tracees(threads, 0);
    if (outcome == WAIT_NOTHING_LEFT && g_queue_is_empty(&threads->events))
        return (UbEvent){.kind = UB_EVENT_END};
    return ub_tracer_next(tracer, g_get_monotonic_time() + (awaits_sample ? SAMPLE_PATIENCE : 0));
}

void ub_tracer_release(UbTracer *tracer) {
    ub_threads_finish_event(&tracer->threads);
}

int64_t ub_tracer_next_sample(const UbTracer *tracer) {
    return ub_sampler_due(tracer->threads.sampler);
}

void ub_tracer_sample_once(UbTracer *tracer, double seconds) {
    ub_sampler_sample_once(tracer->threads.sampler, seconds);
}

void ub_tracer_favour(UbTracer *tracer, pid_t tid) {
    ub_sampler_favour(tracer->threads.sampler, tid);
}

static bool await_exec(UbTracer *tracer, const UbChild *child, const UbProgram *program,
                       int *exec_errno, GError **error) {
    UbThreads *threads = &tracer->threads;
    UbEvent event = {0};
    while (event.kind != UB_EVENT_EXEC) {
        ub_threads_finish_event(threads);
        if (!ub_threads_take_event(threads, &event) && !await_status(threads, UB_NO_DEADLINE)) {
            *exec_errno = ub_child_explain_exit(child, program, error);
            return false;
        }
    }
    ub_threads_put_back_event(threads, &event);
    /* What it used until now was ubound's work. */
    UbThread *root = ub_threads_find(threads, threads->root);
    root->sampled = ub_proc_times(threads->root);
    return root->sampled.running > 0 ||
           ub_fail(error, UB_ERROR_FAILED,
                   "/proc/%d/schedstat gives no CPU time; ubound needs /proc and a kernel with "
                   "CONFIG_SCHED_INFO",
                   threads->root);
}

UbTracer *ub_tracer_spawn(const UbTraceOptions *options, int *exec_errno, GError **error) {
    int ignored;
    exec_errno = exec_errno ? exec_errno : &ignored;
    *exec_errno = 0;

    sigset_t awaited = with_child_signal(options->caught_signals);
    UbSignalState native = ub_signals_take(&awaited);
    int ptrace_options = FOLLOW_EVERYTHING | (options->dies_with_tracer ? PTRACE_O_EXITKILL : 0);
    UbChild child;
    if (!ub_child_start(&options->program, &native, ptrace_options, &child, error)) {
        ub_signals_restore(&native);
        return NULL;
    }

    g_autoptr(UbTracer) tracer = g_new(UbTracer, 1);
    *tracer =
        (UbTracer){.native_signals = native, .awaited_signals = awaited, .dies_with_tracer = true};
    ub_threads_init(&tracer->threads, child.pid);
    tracer->threads.reports_loading = options->reports_loading;
    bool started = await_exec(tracer, &child, &options->program, exec_errno, error);
    close(child.channel);
    if (!started)
        return NULL;
    tracer->dies_with_tracer = options->dies_with_tracer;
    return g_steal_pointer(&tracer);
}

static gboolean awaits_stop(G_GNUC_UNUSED void *tid, void *thread, G_GNUC_UNUSED void *unused) {
    return ((const UbThread *)thread)->is_interrupted;
}

static void start_clock(G_GNUC_UNUSED void *tid, void *record, G_GNUC_UNUSED void *unused) {
    UbThread *thread = record;
    thread->sampled = ub_proc_times(thread->tid);
}

UbTracer *ub_tracer_attach(pid_t pid, const sigset_t *caught_signals, GError **error) {
    if (!ub_seize_root(pid, FOLLOW_EVERYTHING, error))
        return NULL;
    UbTracer *tracer = g_new(UbTracer, 1);
    *tracer = (UbTracer){.awaited_signals = with_child_signal(caught_signals)};
    tracer->native_signals = ub_signals_take(&tracer->awaited_signals);
    UbThreads *threads = &tracer->threads;
    ub_threads_init(threads, pid);
    threads->spares_sleepers = true;
    ub_seize_family(threads, FOLLOW_EVERYTHING);
    int64_t deadline = g_get_monotonic_time() + STOP_PATIENCE;
    while (g_hash_table_find(threads->by_tid, awaits_stop, NULL) && await_status(threads, deadline))
        continue;
    g_hash_table_foreach(threads->by_tid, start_clock, NULL);
    return tracer;
}

static gboolean is_in_transfer(G_GNUC_UNUSED void *tid, void *thread, G_GNUC_UNUSED void *unused) {
    return ub_calls_are_in_transfer(&((const UbThread *)thread)->calls);
}

/* By itself a thread finishes only the step that it is in, and a transfer can take several. */
static void detach_for_good(UbTracer *tracer) {
    UbThreads *threads = &tracer->threads;
    ub_tracer_detach(tracer, true);
    int64_t deadline = g_get_monotonic_time() + TRANSFER_PATIENCE;
    while (g_hash_table_find(threads->by_tid, is_in_transfer, NULL) &&
           await_status(threads, deadline))
        continue;
    ub_tracer_detach(tracer, false);
}

void ub_tracer_free(UbTracer *tracer) {
    if (!tracer)
        return;
    if (!tracer->dies_with_tracer || tracer->threads.is_detaching)
        detach_for_good(tracer);
    if (tracer->dies_with_tracer)
        ub_tracer_kill(tracer);
    /* What is left was meant for the program. */
    while (sigtimedwait(&tracer->awaited_signals, NULL, &(struct timespec){0}) > 0)
        continue;
    ub_signals_restore(&tracer->native_signals);
    ub_threads_clear(&tracer->threads);
    g_free(tracer);
}

pid_t ub_tracer_root(const UbTracer *tracer) {
    return tracer->threads.root;
}

void ub_tracer_set_sample_period(UbTracer *tracer, double seconds) {
    ub_sampler_set_period(tracer->threads.sampler, seconds);
}

void ub_tracer_share_cores(UbTracer *tracer, bool shares) {
    ub_sampler_share_cores(tracer->threads.sampler, shares);
}

int ub_tracer_busy_threads(const UbTracer *tracer) {
    return ub_sampler_busy_threads(tracer->threads.sampler);
}

/* The threads of one process, or of all for a pid of 0. */
static GPtrArray *list_threads(const UbThreads *threads, pid_t pid) {
    GPtrArray *list = g_ptr_array_new();
    GHashTableIter iterator;
    void *thread;
    g_hash_table_iter_init(&iterator, threads->by_tid);
    while (g_hash_table_iter_next(&iterator, NULL, &thread))
        if (pid == 0 || ((const UbThread *)thread)->pid == pid)
            g_ptr_array_add(list, thread);
    return list;
}

static bool may_run(const UbThread *thread) {
    return !thread->is_stopped && !thread->is_exiting && !thread->waits_in_vfork &&
           !thread->is_spared;
}

static void interrupt_threads(const UbThreads *threads, pid_t pid) {
    g_autoptr(GPtrArray) list = list_threads(threads, pid);
    for (guint i = 0; i < list->len; i++) {
        UbThread *thread = list->pdata[i];
        if (may_run(thread))
            ub_thread_interrupt(thread);
    }
}

static void settle_threads(UbThreads *threads, pid_t pid) {
    g_autoptr(GPtrArray) list = list_threads(threads, pid);
    for (guint i = 0; i < list->len; i++)
        ub_threads_settle(threads, list->pdata[i]);
}

static gboolean runs_in_process(G_GNUC_UNUSED void *tid, void *thread, void *pid) {
    return ((const UbThread *)thread)->pid == GPOINTER_TO_INT(pid) && may_run(thread);
}

static bool await_all_stopped(UbThreads *threads, pid_t pid) {
    int64_t deadline = g_get_monotonic_time() + STOP_PATIENCE;
    /* A thread in exec waits for the others to die, so holding them would never end. */
    while (!ub_threads_process_is_changing(threads, pid)) {
        if (!g_hash_table_find(threads->by_tid, runs_in_process, GINT_TO_POINTER(pid)))
            return true;
        if (!await_status(threads, deadline))
            break;
    }
    return false;
}

static void spare_sleepers(const UbThreads *threads, pid_t pid, bool spares) {
    g_autoptr(GPtrArray) list = list_threads(threads, pid);
    for (guint i = 0; i < list->len; i++) {
        UbThread *thread = list->pdata[i];
        thread->is_spared = spares && may_run(thread) && !thread->is_interrupted &&
                            !thread->calls.is_cut && ub_stop_could_cut_sleep(thread->tid);
    }
}

GArray *ub_tracer_stop_process(UbTracer *tracer, pid_t pid) {
    UbThreads *threads = &tracer->threads;
    if (threads->is_detaching)
        return NULL;
    g_hash_table_add(threads->held, GINT_TO_POINTER(pid));
    spare_sleepers(threads, pid, threads->spares_sleepers);
    interrupt_threads(threads, pid);
    if (!await_all_stopped(threads, pid)) {
        ub_tracer_resume_process(tracer, pid);
        return NULL;
    }
    GArray *stopped = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GPtrArray) list = list_threads(threads, pid);
    for (guint i = 0; i < list->len; i++) {
        const UbThread *thread = list->pdata[i];
        if (thread->is_stopped)
            g_array_append_val(stopped, thread->tid);
    }
    return stopped;
}

void ub_tracer_resume_process(UbTracer *tracer, pid_t pid) {
    g_hash_table_remove(tracer->threads.held, GINT_TO_POINTER(pid));
    spare_sleepers(&tracer->threads, pid, false);
    settle_threads(&tracer->threads, pid);
}

/* Where the kernel does not tell, they are taken to share it. */
static bool may_share_memory(pid_t one, pid_t other) {
    return one == other || syscall(SYS_kcmp, one, other, KCMP_VM, 0, 0) <= 0;
}

bool ub_tracer_others_sleep(const UbTracer *tracer, pid_t pid) {
    g_autoptr(GPtrArray) list = list_threads(&tracer->threads, 0);
    for (guint i = 0; i < list->len; i++) {
        const UbThread *thread = list->pdata[i];
        bool is_held = thread->pid == pid && thread->is_stopped;
        if (!is_held && !thread->is_exiting && may_share_memory(pid, thread->pid) &&
            ub_proc_sleeping_call(thread->tid) < 0)
            return false;
    }
    return true;
}

bool ub_tracer_call(UbTracer *tracer, pid_t tid, const UbSystemCall *call, int64_t *result) {
    return ub_threads_call(&tracer->threads, tid, call, result);
}

/* A leader that has left before the other threads of its process never stops again, nor does a
 * parent whose child has yet to return from vfork. */
static gboolean has_status_to_come(G_GNUC_UNUSED void *tid, void *record, void *context) {
    const UbThread *thread = record;
    const UbThreads *threads = context;
    return !(thread->is_exiting && thread->tid == thread->pid) && !thread->is_stopped &&
           !(thread->waits_in_vfork && threads->last_to_go) && !thread->is_spared &&
           !(thread->calls.stops_when_done && threads->finishes_calls);
}

static void await_leaving(UbThreads *threads) {
    settle_threads(threads, 0);
    while (g_hash_table_find(threads->by_tid, has_status_to_come, threads) &&
           await_status(threads, UB_NO_DEADLINE))
        continue;
}

/* A call cannot be finished where memory is unreadable. Such a thread can go at its next stop, if
 * the tracer is there to see that. */
static void decide_sparing(G_GNUC_UNUSED void *tid, void *record, void *context) {
    UbThread *thread = record;
    const UbThreads *threads = context;
    bool sleeps =
        threads->spares_sleepers && (thread->is_spared || ub_stop_could_cut_sleep(thread->tid));
    thread->is_spared = !thread->is_interrupted && !thread->calls.is_cut &&
                        (sleeps || (threads->finishes_calls && !ub_proc_is_readable(thread->tid)));
}

void ub_tracer_detach(UbTracer *tracer, bool finishes_calls) {
    UbThreads *threads = &tracer->threads;
    threads->is_detaching = true;
    threads->finishes_calls = finishes_calls;
    threads->last_to_go = threads->current_tid;
    ub_tracer_set_sample_period(tracer, 0);
    g_hash_table_foreach(threads->by_tid, decide_sparing, threads);
    interrupt_threads(threads, 0);
    await_leaving(threads);
    threads->last_to_go = 0;
    await_leaving(threads);
}

bool ub_tracer_root_is_suspended(const UbTracer *tracer) {
    const UbThread *root = ub_threads_find(&tracer->threads, tracer->threads.root);
    return root ? root->is_group_stopped
                : ub_proc_state(tracer->threads.root) == UB_STATE_SUSPENDED;
}

void ub_tracer_kill(UbTracer *tracer) {
    UbThreads *threads = &tracer->threads;
    g_hash_table_remove_all(threads->held);
    ub_tracer_set_sample_period(tracer, 0);
    /* An id that has not been waited for cannot have gone to another process. */
    if (!threads->root_is_reaped)
        kill(threads->root, SIGKILL);
    g_autoptr(GPtrArray) list = list_threads(threads, 0);
    for (guint i = 0; i < list->len; i++)
        kill(((const UbThread *)list->pdata[i])->pid, SIGKILL);
    settle_threads(threads, 0);

    UbEvent event;
    while ((event = ub_tracer_next(tracer, UB_NO_DEADLINE)).kind != UB_EVENT_END)
        if (event.kind == UB_EVENT_PROCESS_CREATED && ub_threads_find(threads, event.pid))
            kill(event.pid, SIGKILL);
}
