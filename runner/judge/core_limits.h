/* What holds a loop back once it has no misses. */
#ifndef UBOUND_CORE_LIMITS_H
#define UBOUND_CORE_LIMITS_H

#include "ubound/result.h"

typedef struct {
    UbLimit limit;
    double remaining; /* the share of the bound's time that is left without it; NAN if no limit */
    bool is_timed;
} UbCoreLimit;

/* These take a judged loop with a diagnosis. The first is for UB_LIMIT_DEPENDENCE, UB_LIMIT_DIVIDER
 * or UB_LIMIT_BRANCHES, and the second chooses among them and UB_LIMIT_THROUGHPUT. */
UbCoreLimit ub_weigh_core_limit(const UbLoopResult *loop, const UbMachine *machine, UbLimit limit);
UbCoreLimit ub_find_core_limit(const UbLoopResult *loop, const UbMachine *machine);

#endif
