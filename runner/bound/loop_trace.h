/* A recording as one loop sees it: cut at each arrival at its header. */
#ifndef UBOUND_LOOP_TRACE_H
#define UBOUND_LOOP_TRACE_H

#include "runner/sandbox/recorder.h"

/* The counts are of the instructions up to the next arrival. Inside includes callees. */
typedef struct {
    int step;
    int inside, outside;
    bool is_entry; /* the first of an instance, which may have begun at another block */
    uint64_t path; /* a hash of the pieces */
} UbArrival;

typedef struct {
    const UbRecording *recording;
    UbLoopPlace place;
    GArray *arrivals;
    bool *is_inside;              /* for each step */
    bool *is_in_runtime;          /* likewise: under a call of a parallel run time */
    int iterations;               /* whole ones, which is one less than the arrivals */
    int inside, outside, entries; /* sums over those */
    int lead_in;                  /* instructions inside, before the first arrival */
} UbLoopTrace;

/* The recording must start inside the loop. */
UbLoopTrace *ub_loop_trace_new(const UbRecording *recording, UbLoopPlace place);

/* Without a loop: all is inside, and it arrives at each piece for whose number `stops` is true. */
UbLoopTrace *ub_loop_trace_at_stops(const UbRecording *recording, const bool *stops);

void ub_loop_trace_free(UbLoopTrace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbLoopTrace, ub_loop_trace_free)

static inline const UbArrival *ub_arrival(const UbLoopTrace *trace, int index) {
    return &g_array_index(trace->arrivals, UbArrival, index);
}

/* In instructions; at least this long, where no instance was seen whole. */
static inline double ub_instance_length(const UbLoopTrace *trace) {
    return (double)trace->inside / MAX(trace->entries, 1);
}

/* Whether the two jumps of a detour in each would matter. */
static inline bool ub_has_short_iterations(const UbLoopTrace *trace) {
    enum { LONG_ITERATION = 200 };
    return trace->inside < LONG_ITERATION * trace->iterations;
}

/* Whether its iterations are short, and most take an indirect jump, as in a small interpreter. */
bool ub_is_dispatch_loop(const UbLoopTrace *trace);

/* Whether the recording never leaves the loop. */
bool ub_loop_trace_stays_inside(const UbLoopTrace *trace);

/* Whether nearly all iterations take the same path. */
bool ub_has_one_path(const UbLoopTrace *trace);

#endif
