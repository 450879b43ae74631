/* One result from several: the sum of different ranks, and the mean of repeated runs. */
#ifndef UBOUND_MERGE_H
#define UBOUND_MERGE_H

#include "ubound/result.h"

typedef struct UbMerger UbMerger;

UbMerger *ub_merger_new(void);
void ub_merger_free(UbMerger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbMerger, ub_merger_free)

/* Takes over a judged result. */
void ub_merger_add(UbMerger *merger, UbResult *part);

/* Once, after at least one part. A single part comes back as it was. The caller owns the result. */
UbResult *ub_merger_finish(UbMerger *merger);

#endif
