/* What a change to a program won or lost. */
#ifndef UBOUND_DIFFERENCE_H
#define UBOUND_DIFFERENCE_H

#include "runner/judge/pairing.h"

/* The parts sum to the whole. */
typedef struct {
    double seconds;
    double instructions; /* judged loops at their bounds */
    double memory;       /* what they take beyond that */
    double access;       /* in shared-access calls */
    double other;
    double kernel, page_faults; /* beside the sum for an entry; NAN if unknown */
} UbTimeSplit;

typedef struct {
    const UbLoopPair *pair; /* NULL for the whole program */
    UbTimeSplit times[UB_VERSION_COUNT];
    double headrooms[UB_VERSION_COUNT]; /* NAN without a verdict */
    double share;                       /* of the time, in the version where that is larger */
    UbInterval
        ratio;     /* its time after over that before; NAN for a pool, and if it is new or gone */
    double growth; /* of its time, as a share of that before; NAN for a pool */
    UbOutcome outcome;
    double won;    /* of the time that misses cost before; NAN unless they mattered then */
    bool is_split; /* some of the time is explained in both versions */
} UbChange;

typedef struct {
    const UbResult *results[UB_VERSION_COUNT];
    bool ran_in_turn;      /* so their repeats are pairs */
    UbInterval wall_ratio; /* for those; else NAN */
    GPtrArray *pairs;
    UbChange whole;
    GArray *changes; /* UbChange for each pair, the largest first */
} UbDifference;

/* The results must outlive it. */
UbDifference *ub_difference_new(const UbResult *before, const UbResult *after, bool ran_in_turn);
void ub_difference_free(UbDifference *difference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbDifference, ub_difference_free)

/* A hot loop, or else the whole program, whose time grew beyond noise and by more than that share;
 * or NULL. */
const UbChange *ub_find_regression(const UbDifference *difference, double limit);

/* For a loop that only one version has: the other version's pool that lists it, or NULL. */
const UbLoopResult *ub_pool_that_holds(const UbDifference *difference, const UbChange *change);

/* The hottest loop of a pair's change in that version, or else in the other. */
const UbLoopResult *ub_changed_loop(const UbChange *change, UbVersion version);

#endif
