/* Signals that ubound gets in the program's place, as from a launcher that warns of its time limit,
 * or beside it, as a member of its process group. Times are those of g_get_monotonic_time. */
#ifndef UBOUND_RELAY_H
#define UBOUND_RELAY_H

#include "runner/trace/tracer.h"

typedef struct UbRelay UbRelay;

/* All that are to be caught. */
void ub_relayed_signals(sigset_t *signals);

/* The tracer must outlive it. A process that ubound has not started gets no signal from it. */
UbRelay *ub_relay_new(UbTracer *tracer, bool has_started_program);
void ub_relay_free(UbRelay *relay);

/* Must see every event. Returns the signal if the event asks for the report so far; else 0. */
int ub_relay_follow(UbRelay *relay, const UbEvent *event);

/* Passes on what is due, and suspends ubound along with the program. Returns when to call it again,
 * or UB_NO_DEADLINE. */
int64_t ub_relay_flush(UbRelay *relay);

#endif
