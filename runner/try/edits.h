/* The changes to the source that do what a trial did. The caller frees each. */
#ifndef UBOUND_EDITS_H
#define UBOUND_EDITS_H

#include "ubound/result.h"

/* The distance is in iterations of the compiled loop, which each hold `unrolling` of the source's.
 */
char *ub_describe_prefetch(const UbLoopResult *loop, const UbArrayResult *array, int distance,
                           int unrolling);

char *ub_describe_madvise(const UbResult *result);

#endif
