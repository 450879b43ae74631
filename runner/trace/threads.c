#include "runner/trace/threads.h"

#include "runner/trace/host.h"

#include <math.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/trace/registers.h"
#include "ubound/backports.h"

enum { PTRACE_EVENT_SHIFT = 16, INTERRUPT_STATUS = PTRACE_EVENT_STOP << 16 | W_STOPCODE(SIGTRAP) };

/* In microseconds. A thread that takes longer was waiting for a processor, or in the kernel. */
enum { LONGEST_WAY_TO_STOP = 60 };

static const double seconds_per_nanosecond = 1e-9;

/* A stopped thread can be killed and stop again before its first event is taken. The serial number
 * tells which stop an event belongs to. */
typedef struct {
    UbEvent event;
    uint64_t serial;
} QueuedEvent;

static UbThread *add_thread(UbThreads *threads, pid_t pid, pid_t tid) {
    UbThread *thread = g_new(UbThread, 1);
    *thread = (UbThread){.pid = pid, .tid = tid};
    g_hash_table_insert(threads->by_tid, GINT_TO_POINTER(tid), thread);
    ub_sampler_add(threads->sampler, tid);
    return thread;
}

static void remove_thread(UbThreads *threads, pid_t tid) {
    ub_sampler_remove(threads->sampler, tid);
    g_hash_table_remove(threads->by_tid, GINT_TO_POINTER(tid));
}

void ub_threads_init(UbThreads *threads, pid_t root) {
    *threads = (UbThreads){
        .by_tid = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .held = g_hash_table_new(NULL, NULL),
        .sampler = ub_sampler_new(),
        .times_file = -1,
        .root = root,
        .finishes_calls = true,
    };
    add_thread(threads, root, root);
}

void ub_threads_clear(UbThreads *threads) {
    g_hash_table_unref(threads->by_tid);
    g_hash_table_unref(threads->held);
    g_list_free_full(threads->events.head, g_free);
    ub_sampler_free(threads->sampler);
    close(threads->times_file);
}

UbThread *ub_threads_find(const UbThreads *threads, pid_t tid) {
    return g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(tid));
}

/* Returns the event, for the caller to fill in. */
static UbEvent *queue_event(UbThreads *threads, UbThread *thread, UbEventKind kind) {
    QueuedEvent *queued = g_new(QueuedEvent, 1);
    queued->event = (UbEvent){kind, thread->pid, thread->tid, .stopped_at = g_get_monotonic_time()};
    queued->serial = thread->event_serial = ++threads->last_serial;
    g_queue_push_tail(&threads->events, queued);
    return &queued->event;
}

void ub_threads_adopt(UbThreads *threads, pid_t pid, pid_t tid) {
    bool is_root = tid == threads->root;
    UbThread *thread = is_root ? ub_threads_find(threads, tid) : add_thread(threads, pid, tid);
    thread->kernel_seconds = ub_proc_statistics(tid).kernel_seconds;
    if (is_root)
        queue_event(threads, thread, UB_EVENT_EXEC)->former_tid = tid;
    else if (tid == pid)
        queue_event(threads, thread, UB_EVENT_PROCESS_CREATED)->parent =
            (pid_t)ub_proc_status_field(tid, "PPid");
    else
        queue_event(threads, thread, UB_EVENT_THREAD_CREATED);
}

static double seconds_between(uint64_t before, uint64_t now) {
    return (double)(MAX(before, now) - before) * seconds_per_nanosecond;
}

static void take_times(UbThread *thread, UbEvent *event, UbThreadTimes now) {
    event->cpu_seconds = seconds_between(thread->sampled.running, now.running);
    event->queued_seconds = seconds_between(thread->sampled.queued, now.queued);
    if (now.running > thread->sampled.running)
        thread->sampled = now;
}

static pid_t event_message(pid_t tid) {
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
    return (pid_t)message;
}

/* A new thread starts with the registers that its creator made the call with. */
static bool was_created_sharing_memory(pid_t tid, const UbThreadState *state) {
    uint64_t argument = ub_thread_call(state).arguments[0];
    switch (ub_thread_system_call(state)) {
#ifdef SYS_vfork
    case SYS_vfork:
        return true;
#endif
    case SYS_clone:
        return (argument & CLONE_VM) != 0;
    case SYS_clone3: /* the flags come first in its structure */
        return (ptrace(PTRACE_PEEKDATA, tid, argument, NULL) & CLONE_VM) != 0;
    default:
        return false;
    }
}

static void on_first_stop(UbThreads *threads, UbThread *thread, const UbThreadState *state) {
    if (thread->tid != thread->pid) {
        queue_event(threads, thread, UB_EVENT_THREAD_CREATED);
        return;
    }
    UbEvent *event = queue_event(threads, thread, UB_EVENT_PROCESS_CREATED);
    event->parent = (pid_t)ub_proc_status_field(thread->tid, "PPid");
    /* Where one of the two is to trace the other, it says so in one of its next calls. */
    ub_calls_watch(&thread->calls);
    event->shares_memory = was_created_sharing_memory(thread->tid, state);
}

/* On a busy machine the tracer gets its turn when a thread waits, and so finds it in a system call
 * too often. So its samples in the kernel get no more than the kernel's own count leaves, and the
 * rest goes to the next one outside. */
static double unsampled_kernel_seconds(const UbThread *thread) {
    static const double rounding_of_ticks = 0.012;
    return ub_proc_statistics(thread->tid).kernel_seconds + rounding_of_ticks -
           thread->kernel_seconds;
}

/* On AArch64 a stop does not show whether it came from a page fault. So while a thread takes
 * faults, its samples count for the kernel until they have caught up with the kernel's own count.
 */
static bool is_turn_of_faults(UbThread *thread) {
    UbThreadStatistics now = ub_proc_statistics(thread->tid);
    bool has_faulted = now.page_faults > thread->page_faults;
    thread->page_faults = now.page_faults;
    return has_faulted && now.kernel_seconds > thread->kernel_seconds;
}

/* Serves a signal too, which would otherwise use up the interrupt that asked for a sample. */
static void on_interrupt(UbThreads *threads, UbThread *thread, const UbThreadState *state) {
    static const double least_seconds = 1e-4;
    if (!thread->wants_sample)
        return;
    bool in_kernel =
        ub_thread_was_in_kernel(thread->tid, state) || (!UB_HAS_RUN && is_turn_of_faults(thread));
    if (!in_kernel)
        ub_thread_reload_vectors(thread->tid);
    double most_seconds = in_kernel ? unsampled_kernel_seconds(thread) : INFINITY;
    if (most_seconds < least_seconds)
        return;
    UbEvent *event = queue_event(threads, thread, UB_EVENT_SAMPLE);
    event->stopped_at = MAX(thread->asked_at, event->stopped_at - LONGEST_WAY_TO_STOP);
    event->pc = ub_thread_pc(state);
    event->in_kernel = in_kernel;
    event->core = thread->core;
    bool is_open = thread->tid == threads->last_asked && threads->times_file >= 0;
    UbThreadTimes now =
        is_open ? ub_proc_read_times(threads->times_file) : ub_proc_times(thread->tid);
    if (seconds_between(thread->sampled.running, now.running) > most_seconds)
        now.running = thread->sampled.running + (uint64_t)(most_seconds * 1e9);
    take_times(thread, event, now);
    threads->times_file = is_open ? -1 : threads->times_file;
    thread->kernel_seconds += in_kernel ? event->cpu_seconds : 0;
}

static void on_signal(UbThreads *threads, UbThread *thread, const UbThreadState *state) {
    siginfo_t signal = {0};
    ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &signal);
    on_interrupt(threads, thread, state);
    UbEvent *event = queue_event(threads, thread, UB_EVENT_SIGNAL);
    event->pc = ub_thread_pc(state);
    event->signal = signal;
}

/* Natively an ignored signal is dropped as it is sent. Here it can wake one thread and be taken by
 * another. The first then has its call cut, but stops only if its calls are watched. */
static void beware_of_signal(UbThreads *threads, const UbThread *stopped, pid_t pid, int signal) {
    if (threads->is_detaching || g_hash_table_size(threads->by_tid) == 1 ||
        !ub_proc_ignores_signal(pid, signal) || ub_proc_status_field(pid, "Threads") <= 1)
        return;
    GHashTableIter iterator;
    void *record;
    g_hash_table_iter_init(&iterator, threads->by_tid);
    while (g_hash_table_iter_next(&iterator, NULL, &record)) {
        UbThread *thread = record;
        if (thread->pid == pid && ub_calls_watch(&thread->calls) && thread != stopped &&
            !thread->is_stopped && !thread->is_group_stopped && !thread->is_exiting)
            ub_thread_interrupt(thread);
    }
}

/* Once the first such signal is on its way, it can be too late to watch. So that begins where one
 * is likely: when a process forks, and when its child ends. */
static void beware_of_child(UbThreads *threads, const UbThread *stopped, pid_t parent) {
    if (!threads->spares_sleepers && ub_threads_find(threads, parent))
        beware_of_signal(threads, stopped, parent, SIGCHLD);
}

static void on_exit_stop(UbThreads *threads, UbThread *thread, const UbThreadState *state) {
    thread->is_exiting = true;
    thread->ends_process = ub_thread_system_call(state) != SYS_exit;
    if (thread->tid == thread->pid)
        beware_of_child(threads, thread, (pid_t)ub_proc_status_field(thread->tid, "PPid"));
    take_times(thread, queue_event(threads, thread, UB_EVENT_THREAD_EXIT),
               ub_proc_times(thread->tid));
}

/* A thread that is killed can miss its last stop. */
static void report_missed_exit(UbThreads *threads, UbThread *thread) {
    if (!thread->is_exiting)
        queue_event(threads, thread, UB_EVENT_THREAD_EXIT);
}

void ub_threads_leave(UbThreads *threads, UbThread *thread, UbAside aside) {
    thread->is_leaving = true;
    queue_event(threads, thread, UB_EVENT_ASIDE)->aside = aside;
}

void ub_threads_pass_over(UbThreads *threads, pid_t pid, UbAside aside) {
    ub_threads_leave(threads, &(UbThread){.pid = pid, .tid = pid}, aside);
}

static void report_tracing(UbThreads *threads, UbThread *thread) {
    threads->spares_sleepers = false;
    queue_event(threads, thread, UB_EVENT_PTRACE);
}

static void on_exec(UbThreads *threads, UbThread *leader) {
    pid_t former_tid = event_message(leader->tid);
    const UbThread *caller = ub_threads_find(threads, former_tid);
    if (caller && caller != leader) {
        /* The old leader is gone without a wait status, and the caller has its id. */
        report_missed_exit(threads, leader);
        *leader = (UbThread){
            .pid = leader->pid, .tid = leader->tid, .is_stopped = true, .sampled = caller->sampled};
        remove_thread(threads, former_tid);
    }
    queue_event(threads, leader, UB_EVENT_EXEC)->former_tid = former_tid;
    UbAside aside = ub_find_aside(leader->pid);
    if (aside == UB_ASIDE_PRIVILEGED)
        ub_repeat_exec(leader->pid);
    /* A debugger may have been started to attach to any of the others. */
    if (aside == UB_ASIDE_TRACES && g_hash_table_size(threads->by_tid) > 1)
        report_tracing(threads, leader);
    else if (aside != UB_ASIDE_NONE)
        ub_threads_leave(threads, leader, aside);
    else if (threads->reports_loading)
        ub_calls_follow_loading(&leader->calls);
}

/* Only the stop that follows the loader's call at once comes before any of the program's code. */
static void on_loaded(UbThreads *threads, UbThread *thread, UbThreadState state) {
    ub_thread_forget_call(&state);
    if (ub_thread_write(thread->tid, &state))
        queue_event(threads, thread, UB_EVENT_LOADED);
}

/* Waits for the new thread, so that none is ever traced without being known. */
static void on_clone(UbThreads *threads, const UbThread *creator) {
    pid_t tid = event_message(creator->tid);
    int status;
    if (tid > 0 && !ub_threads_find(threads, tid) && waitpid(tid, &status, __WCLONE) == tid)
        ub_threads_absorb(threads, tid, status);
}

static void on_stop(UbThreads *threads, UbThread *thread, int status, bool is_new) {
    int cause = status >> PTRACE_EVENT_SHIFT;
    /* An event that was queued while it ran keeps it now. One for an earlier stop does not. */
    if (thread->is_stopped)
        thread->event_serial = 0;
    thread->is_stopped = true;
    thread->is_group_stopped = cause == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    thread->waits_in_vfork = cause == PTRACE_EVENT_VFORK;
    thread->signal = cause == 0 ? WSTOPSIG(status) : 0;

    /* This also waits until the thread is off its processor, so that its CPU time is exact. */
    UbThreadState state = {0};
    bool is_alive = ub_thread_read(thread->tid, &state);
    bool is_loaded = thread->calls.loading == UB_LOADING_DONE;
    /* A loader that outlasts the watch is given up. */
    if (is_loaded || thread->calls.calls_to_watch == 0)
        thread->calls.loading = UB_LOADING_NONE;
    if (is_new)
        on_first_stop(threads, thread, &state);
    switch (cause) {
    case 0:
        if (is_alive)
            on_signal(threads, thread, &state);
        break;
    case PTRACE_EVENT_STOP:
        if (is_alive && !thread->is_group_stopped)
            on_interrupt(threads, thread, &state);
        if (is_alive && !thread->is_group_stopped && is_loaded)
            on_loaded(threads, thread, state);
        break;
    case PTRACE_EVENT_FORK:
        ub_calls_watch(&thread->calls);
        beware_of_child(threads, thread, thread->pid);
        on_clone(threads, thread);
        break;
    case PTRACE_EVENT_CLONE:
    case PTRACE_EVENT_VFORK:
        on_clone(threads, thread);
        break;
    case PTRACE_EVENT_EXEC:
        on_exec(threads, thread);
        break;
    case PTRACE_EVENT_EXIT:
        on_exit_stop(threads, thread, &state);
        break;
    default:
        break;
    }
    /* Any stop uses up an interrupt. */
    thread->is_interrupted = thread->wants_sample = false;
}

static void on_death(UbThreads *threads, pid_t tid, int status) {
    UbThread *thread = ub_threads_find(threads, tid);
    bool was_leader = tid == threads->root || (thread && thread->pid == tid);
    if (thread) {
        report_missed_exit(threads, thread);
        remove_thread(threads, tid);
    }
    /* The kernel reports a leader only after all other threads of its process. */
    if (was_leader) {
        UbThread leader = {.pid = tid, .tid = tid};
        queue_event(threads, &leader, UB_EVENT_PROCESS_EXIT)->wait_status = status;
        g_hash_table_remove(threads->held, GINT_TO_POINTER(tid));
        threads->root_is_reaped |= tid == threads->root;
    }
}

static void beware_of_pending_signals(UbThreads *threads, UbThread *thread) {
    siginfo_t pending[NSIG];
    struct __ptrace_peeksiginfo_args range = {0, PTRACE_PEEKSIGINFO_SHARED, G_N_ELEMENTS(pending)};
    for (long i = ptrace(PTRACE_PEEKSIGINFO, thread->tid, &range, pending); i-- > 0;)
        beware_of_signal(threads, thread, thread->pid, pending[i].si_signo);
}

void ub_threads_absorb(UbThreads *threads, pid_t tid, int wait_status) {
    if (!WIFSTOPPED(wait_status)) {
        on_death(threads, tid, wait_status);
        return;
    }
    UbThread *known = ub_threads_find(threads, tid);
    UbThread *thread =
        known ? known : add_thread(threads, (pid_t)ub_proc_status_field(tid, "Tgid"), tid);
    if (wait_status >> PTRACE_EVENT_SHIFT == 0 && !ub_is_call_stop(wait_status))
        beware_of_signal(threads, thread, thread->pid, WSTOPSIG(wait_status));
    UbStopChange change =
        ub_calls_take_stop(&thread->calls, tid, wait_status, thread->is_interrupted);
    if (change == UB_STOP_GONE)
        return;
    if (change == UB_STOP_TRACES) {
        thread->is_stopped = true;
        report_tracing(threads, thread);
    } else {
        on_stop(threads, thread, change == UB_STOP_LOST_SIGNAL ? INTERRUPT_STATUS : wait_status,
                !known);
    }
    ub_threads_settle(threads, thread);
}

bool ub_thread_interrupt(UbThread *thread) {
    /* It would cut the call short for good, so it waits for its end. */
    if (!UB_HAS_RUN && thread->calls.is_in_call)
        return thread->is_interrupted = true;
    return thread->is_interrupted = ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL) == 0;
}

static void let_go(UbThreads *threads, UbThread *thread) {
    if (ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal) != 0)
        return;
    threads->root_is_let_go |= thread->tid == threads->root;
    report_missed_exit(threads, thread);
    remove_thread(threads, thread->tid);
}

/* These requests fail only for a killed thread, whose wait status is still to come. */
void ub_threads_settle(UbThreads *threads, UbThread *thread) {
    bool is_kept =
        thread->event_serial || g_hash_table_contains(threads->held, GINT_TO_POINTER(thread->pid));
    if (!thread->is_stopped ||
        (threads->is_detaching ? thread->tid == threads->last_to_go : is_kept))
        return;
    beware_of_pending_signals(threads, thread);
    thread->is_stopped = false;
    int request =
        thread->is_group_stopped ? PTRACE_LISTEN : ub_calls_resume(&thread->calls, thread->tid);
    bool leaves = threads->is_detaching || thread->is_leaving;
    bool is_unfinished = thread->calls.is_in_stub || thread->calls.cut.own_signal;
    if (leaves && !(is_unfinished && threads->finishes_calls)) {
        let_go(threads, thread);
        return;
    }
    if (leaves) {
        ptrace(PTRACE_SETOPTIONS, thread->tid, NULL, (long)PTRACE_O_TRACESYSGOOD);
        thread->calls.stops_when_done = true;
    }
    ptrace(request, thread->tid, NULL, (long)thread->signal);
}

bool ub_threads_call(UbThreads *threads, pid_t tid, const UbSystemCall *call, int64_t *result) {
    UbThread *thread = ub_threads_find(threads, tid);
    UbThreadState state;
    if (!thread || !thread->is_stopped || thread->signal || thread->is_group_stopped ||
        thread->is_exiting || !ub_thread_read(tid, &state) || ub_thread_system_call(&state) >= 0)
        return false;
    UbCallOutcome outcome = ub_call_in_thread(tid, &state, &(UbStubCall){.call = *call}, result);
    int status;
    if (outcome == UB_CALL_OVERTAKEN && waitpid(tid, &status, __WALL) == tid)
        ub_threads_absorb(threads, tid, status);
    return outcome == UB_CALL_MADE;
}

bool ub_threads_take_event(UbThreads *threads, UbEvent *event) {
    while (!g_queue_is_empty(&threads->events)) {
        g_autofree QueuedEvent *queued = g_queue_pop_head(&threads->events);
        *event = queued->event;
        threads->current_tid = event->tid;
        threads->current_serial = queued->serial;
        if (!threads->is_detaching ||
            (event->kind == UB_EVENT_PROCESS_EXIT && event->pid == threads->root))
            return true;
    }
    return false;
}

void ub_threads_put_back_event(UbThreads *threads, const UbEvent *event) {
    QueuedEvent queued = {.event = *event, .serial = threads->current_serial};
    g_queue_push_head(&threads->events, ub_memdup(&queued, sizeof queued));
    threads->current_tid = 0;
}

void ub_threads_finish_event(UbThreads *threads) {
    UbThread *thread = ub_threads_find(threads, threads->current_tid);
    threads->current_tid = 0;
    if (thread && thread->event_serial == threads->current_serial) {
        thread->event_serial = 0;
        ub_threads_settle(threads, thread);
    }
}

bool ub_threads_process_is_changing(const UbThreads *threads, pid_t pid) {
    for (const GList *link = threads->events.head; link; link = link->next) {
        const UbEvent *event = &((const QueuedEvent *)link->data)->event;
        const UbThread *thread = ub_threads_find(threads, event->tid);
        if (event->pid == pid && (event->kind == UB_EVENT_EXEC || (thread && thread->ends_process)))
            return true;
    }
    const UbThread *current = ub_threads_find(threads, threads->current_tid);
    return !ub_threads_find(threads, pid) ||
           (current && current->pid == pid && current->ends_process);
}
