/* Finds the loop that a loop could be fused with. */
#ifndef UBOUND_FUSION_H
#define UBOUND_FUSION_H

#include "ubound/result.h"

typedef struct {
    const UbLoopResult *loop;          /* NULL if there is none */
    const UbArrayResult *own, *theirs; /* the array that they share, as each has it */
    double share;                      /* of the loop's traffic, in all arrays that they share */
} UbPartner;

/* One that streams through the same data as often, in the same part of the run. */
UbPartner ub_find_partner(const UbResult *result, const UbLoopResult *loop);

#endif
