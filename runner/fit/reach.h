/* Whether a point lies beyond what the runs can show about the caches. */
#ifndef UBOUND_FIT_REACH_H
#define UBOUND_FIT_REACH_H

#include "runner/fit/growth.h"

typedef struct {
    char *text; /* NULL for a point within reach; else the caller frees it */
    bool may_miss_more, may_miss_less;
} UbReach;

UbReach ub_reach_in_data(const UbGrowth *growth, const double *at);
UbReach ub_reach_in_threads(const UbGrowth *growth, const GPtrArray *axes, const double *at);

#endif
