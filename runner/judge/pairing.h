/* Finds the loops of two results that do the same job, although the source was edited. */
#ifndef UBOUND_PAIRING_H
#define UBOUND_PAIRING_H

#include "ubound/result.h"

typedef enum { UB_BEFORE, UB_AFTER, UB_VERSION_COUNT } UbVersion;

typedef enum {
    UB_PAIRED_NOT,         /* it is gone, or new */
    UB_PAIRED_BY_TEXT,     /* of its source */
    UB_PAIRED_BY_FUNCTION, /* and the order in it; several loops where their number has changed */
    UB_PAIRED_AS_LAST,     /* the only hot function that is left on each side */
    UB_PAIRED_AS_POOL,     /* of the same name, whose members may differ */
    UB_PAIRED_COUNT
} UbPairedBy;

typedef struct {
    GPtrArray *loops[UB_VERSION_COUNT]; /* UbLoopResult, borrowed, hottest first */
    UbPairedBy by;
} UbLoopPair;

/* UbLoopPair. Every loop is in one. The caller owns the array. */
GPtrArray *ub_pair_loops(const UbResult *const results[UB_VERSION_COUNT]);

#endif
