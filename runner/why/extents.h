/* How much of each allocation, global or mapping an array's references have covered. */
#ifndef UBOUND_EXTENTS_H
#define UBOUND_EXTENTS_H

#include "runner/why/allocations.h"
#include "runner/why/sharing.h"

/* The memory of a thread at the moment of a recording. */
typedef struct {
    UbSharer thread;
    const GArray *mappings;
    UbAllocations *allocations; /* may be NULL */
} UbMemoryView;

typedef struct UbExtents UbExtents;

UbExtents *ub_extents_new(void);
void ub_extents_free(UbExtents *extents);

/* The access is by code of that piece, and lies in a mapping. */
void ub_extents_add(UbExtents *extents, const UbMemoryView *view, const UbPiece *piece,
                    UbRange access);

/* The most that one thread has covered of one of them. Of an array that is allocated row by row,
 * all its rows. */
double ub_extents_footprint(const UbExtents *extents);

/* Gives the array its storage and the place of its allocation. Returns a name for it, from that
 * place or from a symbol or a mapping. The caller frees it. */
char *ub_describe_extents(const UbExtents *extents, UbArrayResult *array);

#endif
