/* From a loop's sampled times to its headroom, with a 95% interval. */
#ifndef UBOUND_HEADROOM_H
#define UBOUND_HEADROOM_H

#include "ubound/result.h"

/* Whether its blocks are consecutive stretches of a run, with a bound that was timed, not sampled.
 */
bool ub_has_stretches(const UbLoopResult *loop);

/* The ratio of two of the loop's total times. Both must have samples. */
UbInterval ub_estimate_ratio(const UbLoopResult *loop, UbTimeKind numerator,
                             UbTimeKind denominator);

/* The loop and its bound must have samples. */
UbInterval ub_estimate_headroom(const UbLoopResult *loop);

#endif
