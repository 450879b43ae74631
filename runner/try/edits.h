/* The changes to the source that do what a trial did. The caller frees each. */
#ifndef UBOUND_EDITS_H
#define UBOUND_EDITS_H

#include "ubound/result.h"

/* The distance is in iterations of the source's loop. */
char *ub_describe_prefetch(const UbLoopResult *loop, const UbArrayResult *array, int distance);

char *ub_describe_madvise(const UbResult *result);

#endif
