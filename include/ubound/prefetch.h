/* A software prefetch for a loop of a program that has not begun to run.
 *
 * At the start of each iteration, a detour repeats the instructions that lead to an array's
 * address, with the loop's variables some iterations further on. If those instructions load, it
 * first makes sure that the loop will get that far. So it reads only what the loop will read. */
#ifndef UBOUND_PREFETCH_H
#define UBOUND_PREFETCH_H

#include "ubound/code.h"
#include "ubound/error.h"

typedef struct {
    UbCode *code;    /* entered at its start */
    UbRange covered; /* what a jump to it replaces */
    int unrolling;   /* how many iterations of the source one of the loop seems to hold */
} UbPrefetch;

/* For the array that the instruction accesses, in the innermost loop around it. The distance is in
 * iterations of that loop. Fails with UB_ERROR_REFUSED, and a message that completes "the loop". */
UbPrefetch *ub_prefetch_new(const UbFunction *function, int instruction, int distance,
                            GError **error);

void ub_prefetch_free(UbPrefetch *prefetch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbPrefetch, ub_prefetch_free)

#endif
