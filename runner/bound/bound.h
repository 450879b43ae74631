/* The ways to time code without misses. All work in the sandbox, from a recording, and fail with a
 * UbReason. */
#ifndef UBOUND_BOUND_H
#define UBOUND_BOUND_H

#include "runner/bound/slices.h"
#include "runner/inject/space.h"
#include "runner/why/allocations.h"
#include "runner/why/sharing.h"
#include "ubound/nest.h"

/* A thread at one moment, with a recording of what it did next. */
typedef struct {
    UbSandbox *sandbox;
    UbRecorder *recorder;
    const UbRecording *recording;
    const UbThreadState *state;
    const GArray *hooks; /* UbHookedBytes, which its pages of code may hold; or NULL */
    UbSharer thread;
    UbFootprints *footprints;   /* NULL in a program with one thread */
    UbAllocations *allocations; /* may be NULL */
} UbSnapshot;

typedef struct UbTwinTimer UbTwinTimer;

/* Never fails. */
UbTwinTimer *ub_twin_timer_new(UbLoopPlace place);
void ub_twin_timer_free(UbTwinTimer *timer);

const UbNest *ub_twin_timer_nest(const UbTwinTimer *timer);

/* Whether the analysis and the recorded addresses show that a twin is like the loop. Fails with
 * UB_ERROR_REFUSED, which has the patcher's words. */
bool ub_twin_is_faithful(UbTwinTimer *timer, const UbLoopTrace *trace, GError **error);

/* After ub_twin_is_faithful. These return the seconds of an iteration, or NAN. `trip_count` is the
 * real loop's so far, or NAN. */
double ub_time_twin(UbTwinTimer *timer, const UbSnapshot *snapshot, const UbLoopTrace *trace,
                    double trip_count);
double ub_time_variant(UbTwinTimer *timer, const char *variant, const UbSnapshot *snapshot,
                       const UbLoopTrace *trace);

typedef struct UbScout UbScout;

/* For traces of that loop; NULL if it cannot be stopped. Without a loop, for traces by places. */
UbScout *ub_scout_new(UbLoopPlace place, bool prefers_copy);
void ub_scout_free(UbScout *scout);

/* For each window of its loop. */
void ub_scout_observe(UbScout *scout, const UbLoopTrace *trace);

/* From this coldness on, a first run is slow mostly because the processor has
 * never seen the code. How much of that the program suffers too, no window can show. */
#define UB_COLD_CODE 0.05

/* Seconds for an instruction. */
typedef struct {
    double fresh;    /* when the processor first met this path */
    double learnt;   /* once it had run it several times, or cold code once */
    bool is_partial; /* some accesses still missed */
    double coldness; /* the share of the pieces in the first timing that had not run before */
} UbScoutTiming;

bool ub_time_scout(UbScout *scout, const UbSnapshot *snapshot, const UbLoopTrace *trace,
                   const UbSlicePlan *plan, UbScoutTiming *timing, GError **error);

/* Whether it times the loop with no instruction added. */
bool ub_scout_is_exact(const UbScout *scout, const UbLoopTrace *trace);

/* NULL where slices could not stand for the trace. */
UbSlicePlan *ub_scout_plan(const UbScout *scout, const UbSnapshot *snapshot,
                           const UbLoopTrace *trace);

/* These add to the sandbox's script: what makes the real code stop after a number of iterations,
 * and then a slice of the plan. */
bool ub_scout_prepare(UbScout *scout, const UbSnapshot *snapshot, const UbLoopTrace *trace,
                      GError **error);
const UbGuestCommand *ub_scout_run(const UbScout *scout, const UbSnapshot *snapshot,
                                   const UbLoopTrace *trace, const UbSlice *slice);

/* What timing a slice costs; NAN before the first timing. */
double ub_scout_overhead_cycles(const UbScout *scout);

/* The seconds of an element of a repeated string instruction, at which the snapshot's thread
 * stands; or NAN. `length` is the mean number of elements, or NAN. */
double ub_time_string(UbLoopPlace place, const UbSnapshot *snapshot, double length);

#endif
