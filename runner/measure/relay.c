#include "runner/measure/relay.h"

#include <glib.h>
#include <unistd.h>

/* In microseconds. A signal for the whole process group reaches the program within these. */
enum { SAME_SIGNAL = 100000, PATIENCE = 20000 };

bool ub_ends_measurement(int signal) {
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

void ub_relayed_signals(sigset_t *signals) {
    static const int all[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};
    sigemptyset(signals);
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        struct sigaction action;
        if (sigaction(all[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(signals, all[i]);
    }
}

void ub_relay_note_received(UbRelay *relay, const siginfo_t *signal) {
    if (signal->si_code != SI_USER || signal->si_pid != getpid())
        relay->received[signal->si_signo] = g_get_monotonic_time();
}

static void send_unless_received(const UbRelay *relay, int signal, pid_t program) {
    int64_t last = relay->received[signal];
    if (!last || g_get_monotonic_time() - last >= SAME_SIGNAL)
        kill(program, signal);
}

/* An alarm from the kernel is one that was set before ubound was executed. */
static bool is_from_terminal(const siginfo_t *signal) {
    return signal->si_code == SI_KERNEL && signal->si_signo != SIGALRM;
}

void ub_relay_pass_on(const UbRelay *relay, const siginfo_t *signal, pid_t program) {
    if (!is_from_terminal(signal))
        send_unless_received(relay, signal->si_signo, program);
}

void ub_relay_postpone(UbRelay *relay, const siginfo_t *signal) {
    if (!is_from_terminal(signal) && !relay->due[signal->si_signo])
        relay->due[signal->si_signo] = g_get_monotonic_time() + PATIENCE;
}

int64_t ub_relay_flush(UbRelay *relay, pid_t program) {
    int64_t now = g_get_monotonic_time(), next = G_MAXINT64;
    for (int signal = 1; signal < NSIG; signal++) {
        if (relay->due[signal] > now) {
            next = MIN(next, relay->due[signal]);
        } else if (relay->due[signal]) {
            send_unless_received(relay, signal, program);
            relay->due[signal] = 0;
        }
    }
    return next;
}
