#include "runner/run/relay.h"

#include <unistd.h>

#include "runner/trace/proc.h"

/* In microseconds. A signal for the whole process group reaches the program within the first two,
 * and a program that handles Ctrl-Z suspends itself within the third. */
enum { SAME_SIGNAL = 100000, PATIENCE = 20000, SUSPENSION_PATIENCE = 5000000 };

struct UbRelay {
    UbTracer *tracer;
    GHashTable *members;    /* the ids of the program's processes, also of those that have ended */
    int64_t received[NSIG]; /* when the program last got each from another than ubound */
    int64_t due[NSIG];      /* for passing it on; 0 for none */
    int64_t suspends_until;
    bool has_started_program, has_ended;
};

void ub_relayed_signals(sigset_t *signals) {
    sigfillset(signals);
    sigdelset(signals, SIGCHLD);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigdelset(signals, signal);
    }
}

UbRelay *ub_relay_new(UbTracer *tracer, bool has_started_program) {
    UbRelay *relay = g_new(UbRelay, 1);
    *relay = (UbRelay){tracer, .members = g_hash_table_new(NULL, NULL),
                       .has_started_program = has_started_program};
    g_hash_table_add(relay->members, GINT_TO_POINTER(getpid()));
    return relay;
}

void ub_relay_free(UbRelay *relay) {
    g_hash_table_unref(relay->members);
    g_free(relay);
}

/* What the program sends to its group or its parent must not come back to it. */
static bool is_from_program(const UbRelay *relay, const siginfo_t *signal) {
    pid_t sender = signal->si_code <= SI_USER && signal->si_code != SI_TIMER ? signal->si_pid : 0;
    while (sender > 0 && !g_hash_table_contains(relay->members, GINT_TO_POINTER(sender)))
        sender = (pid_t)ub_proc_status_field(sender, "PPid");
    return sender > 0;
}

/* A terminal signals the whole group, but tells only the leader of its session that it has hung up.
 * An alarm from the kernel is one that was set before ubound was executed. */
static bool is_for_ubound_alone(const siginfo_t *signal) {
    return signal->si_code != SI_KERNEL || signal->si_signo == SIGALRM ||
           (signal->si_signo == SIGHUP && getsid(0) == getpid());
}

/* In ubound's place the program would have led the job's group already, and so have stayed in it.
 */
static bool has_left_job(const UbRelay *relay) {
    pid_t root = ub_tracer_root(relay->tracer);
    return !relay->has_ended && getpgrp() == getpid() && getpgid(root) == root &&
           getsid(root) == getsid(0);
}

static int take_signal(UbRelay *relay, const siginfo_t *signal) {
    int number = signal->si_signo;
    int64_t now = g_get_monotonic_time();
    int ending = number == SIGINT || number == SIGTERM || number == SIGHUP ? number : 0;
    if (!relay->has_started_program)
        return ending;
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        relay->suspends_until = now + SUSPENSION_PATIENCE;
    if (is_from_program(relay, signal))
        return 0;
    if ((!is_for_ubound_alone(signal) || number == SIGCONT) && has_left_job(relay))
        killpg(ub_tracer_root(relay->tracer), number);
    else if (is_for_ubound_alone(signal) && !relay->due[number])
        relay->due[number] = now + PATIENCE; /* the program's own may yet be seen */
    return ending;
}

int ub_relay_follow(UbRelay *relay, const UbEvent *event) {
    const siginfo_t *signal = &event->signal;
    bool is_root = event->pid == ub_tracer_root(relay->tracer);
    if (event->kind == UB_EVENT_EXEC || event->kind == UB_EVENT_PROCESS_CREATED)
        g_hash_table_add(relay->members, GINT_TO_POINTER(event->pid));
    else if (event->kind == UB_EVENT_SIGNAL && is_root &&
             (signal->si_code != SI_USER || signal->si_pid != getpid()))
        relay->received[signal->si_signo] = g_get_monotonic_time();
    relay->has_ended |= event->kind == UB_EVENT_PROCESS_EXIT && is_root;
    return event->kind == UB_EVENT_CAUGHT_SIGNAL ? take_signal(relay, signal) : 0;
}

int64_t ub_relay_flush(UbRelay *relay) {
    int64_t now = g_get_monotonic_time(), next = UB_NO_DEADLINE;
    for (int signal = 1; signal < NSIG && !relay->has_ended; signal++) {
        if (relay->due[signal] > now) {
            next = MIN(next, relay->due[signal]);
        } else if (relay->due[signal]) {
            if (relay->received[signal] < relay->due[signal] - SAME_SIGNAL)
                kill(ub_tracer_root(relay->tracer), signal);
            relay->due[signal] = 0;
        }
    }
    if (now < relay->suspends_until && ub_tracer_root_is_suspended(relay->tracer)) {
        relay->suspends_until = 0;
        raise(SIGSTOP);
    }
    return now < relay->suspends_until ? MIN(next, now + PATIENCE) : next;
}
