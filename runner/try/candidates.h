/* The changes that a diagnosis supports. */
#ifndef UBOUND_CANDIDATES_H
#define UBOUND_CANDIDATES_H

#include "runner/try/timed_run.h"
#include "ubound/result.h"

#define UB_HUGE_PAGES "huge-pages"
#define UB_PREFETCH "prefetch"

/* Ends with NULL. */
extern const char *const ub_kinds_to_try[];

typedef struct {
    UbTriedChange *record; /* the result owns it; with a reason, it is not to be tried */
    UbChanges changes;

    /* Of a prefetch, whose distance is still to be found. */
    const UbLoopResult *loop;
    const UbArrayResult *array;
    int farthest, unrolling;
} UbCandidate;

/* Adds a record to the result's trials for each, and returns the UbCandidate. `only` names the
 * kinds that are wanted whatever the diagnosis says; if it is NULL, all are considered.
 * `huge_pages` is the kernel's setting for transparent huge pages, or NULL. */
GPtrArray *ub_list_candidates(UbResult *result, UbCodeMap *map, const char *const *only,
                              const char *huge_pages);

/* For the memory that the allocator's setting does not reach. */
UbCandidate *ub_add_madvise_candidate(UbResult *result, GPtrArray *candidates);

#endif
