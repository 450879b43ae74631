/* Finds room for new code near a program's own. */
#ifndef UBOUND_INJECT_PLACEMENT_H
#define UBOUND_INJECT_PLACEMENT_H

#include "runner/trace/mappings.h"
#include "ubound/code.h"

typedef struct {
    uint64_t address; /* of the code; on a cache line, if it holds a loop */
    UbRange pages;
    GBytes *bytes;
} UbPlacedCode;

typedef struct {
    uint64_t bias;
    uint64_t hook;   /* the address of the jump that is to lead to the entry */
    int entry;       /* label */
    unsigned starts; /* see ub_trapping_distance */
} UbPlacementNeeds;

/* Links the code for pages that are free, and that neither stack nor heap would soon grow into.
 * Fails with UB_ERROR_REFUSED. The caller releases the bytes. */
bool ub_place_code(const UbCode *code, const UbPlacementNeeds *needs, const GArray *mappings,
                   UbPlacedCode *placed, GError **error);

#endif
