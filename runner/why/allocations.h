/* The large blocks that one process has allocated and not yet freed. */
#ifndef UBOUND_ALLOCATIONS_H
#define UBOUND_ALLOCATIONS_H

#include "runner/inject/allocator.h"
#include "runner/symbols/frames.h"

/* Keeps one UbAllocationSite for each call path, for all processes. */
GHashTable *ub_allocation_sites_new(void);

typedef struct UbAllocations UbAllocations;

/* These three must outlive it. */
UbAllocations *ub_allocations_new(const UbAllocatorHooks *hooks, UbCodeMap *map, GHashTable *sites,
                                  pid_t pid);

/* For a child of fork, or to keep them as they are now. */
UbAllocations *ub_allocations_copy(const UbAllocations *allocations, const UbAllocatorHooks *hooks,
                                   pid_t pid);
void ub_allocations_free(UbAllocations *allocations);

/* Takes in new UbAllocatorRecord. */
void ub_allocations_update(UbAllocations *allocations, const GArray *records);

typedef struct {
    UbRange range; /* empty if none is known */
    const UbAllocationSite *site;
} UbAllocation;

/* The one that holds the address. `allocations` may be NULL. */
UbAllocation ub_allocation_at(UbAllocations *allocations, uint64_t address);

/* The bytes of all that were made by the same call as the one at the address, and their number. */
double ub_sum_like_allocations(const UbAllocations *allocations, uint64_t address, int *count);

#endif
