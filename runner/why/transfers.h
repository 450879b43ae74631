/* Where a loop's shared-access calls go and how much they move, from their arguments. */
#ifndef UBOUND_TRANSFERS_H
#define UBOUND_TRANSFERS_H

#include "runner/bound/bound.h"

typedef struct {
    int calls;
    int local; /* to the caller's own rank */
    int small; /* to another, with few elements */
} UbTransfers;

/* Looks at some of the calls in the snapshot's recording. */
void ub_inspect_transfers(UbTransfers *transfers, const UbSnapshot *snapshot, int own_rank);

#endif
