/* Decides when a scout checks a loop's twin, and which of the two to believe. */
#ifndef UBOUND_ARBITER_H
#define UBOUND_ARBITER_H

#include "runner/bound/bound.h"
#include "runner/run/session.h"

/* From this headroom on, the errors of either method cannot change the verdict. */
#define UB_CLEARLY_MEMORY 2

typedef struct {
    UbMethodChoice choice;
    bool has_indirect_loads;
    bool has_exact_scout; /* the caller keeps it up to date */
    bool is_close_call;
    bool doubts_twin;        /* for as long as the scout is faster */
    double log_disagreement; /* of twin over scout, summed over the pairs */
    int experiments, pairs;
} UbArbiter;

UbArbiter ub_arbiter_new(UbMethodChoice choice, const UbNest *nest);

/* Once before each experiment. The headroom is that of the last few, or NAN. */
bool ub_arbiter_wants_scout(UbArbiter *arbiter, double headroom);

/* Turns the twin's timing into the bound, and returns the method that it stands for. */
UbMethod ub_arbiter_weigh(UbArbiter *arbiter, UbTiming *timing, UbTiming by_scout);

/* The twin's mean time over the scout's, if the user asked for both; else NAN. */
double ub_arbiter_disagreement(const UbArbiter *arbiter);

#endif
