/* The lines that a stretch of a recording touches, and whether they fit L1 and its TLB. */
#ifndef UBOUND_CACHE_LOAD_H
#define UBOUND_CACHE_LOAD_H

#include "runner/sandbox/recorder.h"

typedef struct UbCacheLoad UbCacheLoad;

/* New lines are appended to `lines` (uint64_t), which may be NULL. */
UbCacheLoad *ub_cache_load_new(const UbRecording *recording, const UbSandbox *sandbox,
                               GArray *lines);
void ub_cache_load_free(UbCacheLoad *load);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbCacheLoad, ub_cache_load_free)

void ub_cache_load_empty(UbCacheLoad *load);

typedef enum { UB_LOAD_FITS, UB_LOAD_OVERFLOWS, UB_LOAD_IS_TOO_LARGE /* to go on */ } UbLoadState;

UbLoadState ub_cache_load_add(UbCacheLoad *load, int step);

#endif
