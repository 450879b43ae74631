/* Sees to it that each system call of a traced thread returns what it would natively, and when. */
#ifndef UBOUND_CALLS_H
#define UBOUND_CALLS_H

#include "runner/trace/cut_call.h"
#include "runner/trace/loading.h"

/* It starts zeroed. */
typedef struct {
    UbCutCall cut;
    bool is_cut;     /* the program's call has yet to be finished */
    bool is_in_stub; /* for that; never while its stop is reported */
    bool stops_when_done;
    bool is_in_call, is_postponed; /* known only where every call is watched */
    int calls_to_watch;
    UbLoading loading;  /* once it is done, an interrupt is asked for */
    int64_t entered_at; /* the watched call that it is in; or 0 */

    /* Its last sleep in a call that can be cut. */
    long sleep_number;
    int64_t asleep_since;
} UbCalls;

typedef enum {
    UB_STOP_STAYS,
    UB_STOP_LOST_SIGNAL, /* one that the program would not have got natively */
    UB_STOP_TRACES,      /* the thread is about to call ptrace */
    UB_STOP_GONE         /* the thread has gone on, and another status will come */
} UbStopChange;

/* Comes first at every stop. With `awaits_interrupt`, a stop for that is still to follow. */
UbStopChange ub_calls_take_stop(UbCalls *calls, pid_t tid, int wait_status, bool awaits_interrupt);

/* Comes last. Returns the ptrace request by which the thread goes on. */
int ub_calls_resume(UbCalls *calls, pid_t tid);

/* Whether a cut call has moved some of its data, and has more to do or a signal to lose. */
bool ub_calls_are_in_transfer(const UbCalls *calls);

/* Whether the thread sleeps in a call that the kernel might not restart as it was. */
bool ub_stop_could_cut_sleep(pid_t tid);

/* For a thread that was found asleep: a timeout has been running since then at least. */
void ub_calls_note_sleep(UbCalls *calls, pid_t tid);

/* From its next stop on, the thread also stops as it begins and ends each of its next few calls.
 * That shows one of ptrace, and one that was cut with no other stop. False if it does so already.
 */
bool ub_calls_watch(UbCalls *calls);

/* At the stop of an exec: watches until the new program is loaded. */
void ub_calls_follow_loading(UbCalls *calls);

#endif
