/* For `compare`: from a loop's sampled times to its headroom, with a 95% interval. */
#ifndef UBOUND_BLOCKS_H
#define UBOUND_BLOCKS_H

#include "ubound/result.h"

/* A time that was estimated from samples. */
typedef struct {
    double seconds;
    double variance; /* of that estimate, from sampling alone */
    int samples;
} UbSampledTime;

typedef enum {
    UB_TIME_ORIGINAL, /* the loop, undisturbed */
    UB_TIME_BOUND,
    UB_TIME_BESIDE, /* the loop where each instance follows its twin; no samples if none did */
    UB_TIME_OWN,    /* of the first, what no other loop's twin stands for */
    UB_TIME_STUBS,  /* entering and leaving the twin */
    UB_TIME_KIND_COUNT
} UbTimeKind;

/* A loop's times for the same work, from one run of each binary. */
typedef struct {
    UbSampledTime times[UB_TIME_KIND_COUNT];
} UbTimeBlock;

/* The sum over an array of UbTimeBlock. */
UbSampledTime ub_blocks_total(const GArray *blocks, UbTimeKind kind);

/* Sets the entry's `samples`. If its method is twin or scout, also sets `measured` and replaces its
 * reason; `partial` must be known by then. */
void ub_measure_by_blocks(UbLoopResult *entry, const GArray *blocks);

#endif
