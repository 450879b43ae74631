/* Splits an address into the pointer that it starts from, and the rest. */
#ifndef PATCHER_FLOW_BASES_H
#define PATCHER_FLOW_BASES_H

#include "patcher/flow/values.h"

enum { UB_MOST_BASES = 4 };

typedef struct {
    int atoms[UB_MOST_BASES]; /* that may be the pointer, the likeliest first */
    int count;
    int64_t offset;   /* in the first iteration of every loop */
    bool has_index;   /* something unknown is added too */
    guint subtracted; /* a hash of the unknowns taken off, such as sizes of arrays on the stack */
} UbBases;

UbBases ub_find_bases(const UbValues *values, const UbForm *address);

/* The instruction that loads the atom from outside the frame, or UB_NONE. */
int ub_loader_of(const UbValues *values, int atom);

/* The global array that the offset belongs to, or NULL. */
const UbSymbol *ub_global_of(UbImage *image, const UbBases *bases);

#endif
