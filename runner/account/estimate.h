/* A scope's time without misses: the counted runs of its anchors, times what its windows show of
 * the time from one to the next. */
#ifndef UBOUND_ESTIMATE_H
#define UBOUND_ESTIMATE_H

#include "runner/account/sorting.h"
#include "ubound/result.h"

typedef struct {
    double seconds; /* in its own code, counted or not */
    /* While its anchors counted. */
    double counted_seconds, bound_seconds, loop_runs;
    int counted_samples;
    double ratio;          /* of all its time without misses to all its time; NAN if unknown */
    double variance;       /* of the logarithm of that */
    double price_variance; /* the part of that which comes from the windows */
    double span_variance;  /* how far the counted time may be unlike the other */
    UbDoubt doubt;
    int windows, partial_windows;
    UbWitnesses witnesses;
} UbEstimate;

enum { UB_ALL_RANKS = -2 };

UbEstimate ub_estimate_scope(const UbSortedLog *sorted, int scope, int rank);

/* A part of its doubt above. Where a scope has short turns, its samples may hold the time of the
 * instructions before each, which were still under way. That is no error where those are of a
 * fellow, with which it is judged. `is_fellow` is by scope, or NULL. */
double ub_doubt_of_turns(const UbSortedLog *sorted, int scope, const bool *is_fellow);

/* Of several scopes together, which stand for others like them. As far as they were not counted,
 * its variance comes from how much they differ. */
UbEstimate ub_estimate_pool(const UbEstimate *members, int count);

/* The 95% interval of the headroom. */
UbInterval ub_headroom_of(const UbEstimate *estimate);

#endif
