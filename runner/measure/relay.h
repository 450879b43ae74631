/* Signals that ubound gets in the program's place, as from a launcher that warns of its time limit.
 * Times are those of g_get_monotonic_time. */
#ifndef UBOUND_RELAY_H
#define UBOUND_RELAY_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* It starts zeroed. */
typedef struct {
    int64_t received[NSIG]; /* when the program last got each from another than ubound */
    int64_t due[NSIG];      /* for passing it on; 0 for none */
} UbRelay;

/* All that are to be caught: those that would kill ubound, and so the program. */
void ub_relayed_signals(sigset_t *signals);

/* Whether it asks for the report so far. The others only go on to the program. */
bool ub_ends_measurement(int signal);

void ub_relay_note_received(UbRelay *relay, const siginfo_t *signal);

/* A terminal signals the program too, and so may whoever signalled ubound. So this sends it only if
 * the program has not just had it. */
void ub_relay_pass_on(const UbRelay *relay, const siginfo_t *signal, pid_t program);

/* The same after a moment, in which the program's own may yet be seen. */
void ub_relay_postpone(UbRelay *relay, const siginfo_t *signal);

/* Passes on those that are due, and returns when the next is; or G_MAXINT64. */
int64_t ub_relay_flush(UbRelay *relay, pid_t program);

#endif
