/* A system call that has returned early only because its thread is traced, and how to finish it.
 *
 * A tracer's stop acts like a signal, and so does a signal that the program ignores. Most calls are
 * then restarted by the kernel. The others fail with EINTR, or return a part of their count. */
#ifndef UBOUND_CUT_CALL_H
#define UBOUND_CUT_CALL_H

#include "runner/trace/descriptor.h"

typedef struct UbCallShape UbCallShape;

typedef struct {
    pid_t tid;
    UbThreadState state; /* what a signal's handler would find if it ran now */
    const UbCallShape *shape;
    UbPatience patience;
    int64_t deadline;     /* on the clock of g_get_monotonic_time; 0 for none */
    uint64_t last_length; /* the address of a message's length, while the rest of that is sent */
    bool is_polling, has_polled;
    int own_signal; /* that only the rest has raised; or 0 */
} UbCutCall;

/* By its number: whether the kernel might not restart it. */
bool ub_call_can_be_cut(long number);

/* Whether it is one of the results by which the kernel restarts a call. */
bool ub_is_restart(int64_t result);

/* A quick test of a thread that is stopped on its way out of the kernel. */
bool ub_call_may_be_cut(const UbThreadState *state);

typedef enum { UB_CUT, UB_NOT_CUT, UB_CUT_UNKNOWN /* see UB_CALL_OVERTAKEN */ } UbCutFinding;

/* After that test. The call began no later than `start`. */
UbCutFinding ub_examine_call(pid_t tid, const UbThreadState *state, int64_t start, UbCutCall *cut);

/* The next call to make for it. False once its state has the final result. */
bool ub_cut_call_next(UbCutCall *cut, UbStubCall *next);

/* Takes what that returned, and whether a signal or a stop was pending then. False once its state
 * has the final result. */
bool ub_cut_call_advance(UbCutCall *cut, int64_t result, bool is_disturbed);

#endif
