/* Finds room for new code and data in a program's address space. */
#ifndef UBOUND_INJECT_PLACEMENT_H
#define UBOUND_INJECT_PLACEMENT_H

#include "runner/trace/mappings.h"

typedef struct {
    UbRange starts; /* it has to start at one of these addresses, on a cache line */
    uint64_t near;
    uint64_t size;
    uint64_t stack_limit; /* how far the main stack may grow */
    bool spares_heap;     /* it must not lie where the heap could ever grow to */
} UbRoomNeeds;

/* Where in that room it could start, or 0. */
uint64_t ub_start_within(UbRange room, const UbRoomNeeds *needs);

/* Pages for it that are neither mapped nor among the `taken` UbRange, and that neither stack nor
 * heap would soon grow into. Empty if there are none. */
UbRange ub_find_free_pages(const GArray *mappings, const GArray *taken, const UbRoomNeeds *needs);

#endif
