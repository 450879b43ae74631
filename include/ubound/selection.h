/* The loops that the user asked for with --function and --loop. */
#ifndef UBOUND_SELECTION_H
#define UBOUND_SELECTION_H

#include "ubound/function.h"

/* Each list ends with NULL, or is NULL. With neither, everything is selected. */
typedef struct {
    char **functions; /* linkage names or demangled ones */
    char **loops;     /* ids, or FILE:LINE */
} UbSelection;

static inline bool ub_selection_is_empty(const UbSelection *selection) {
    return !selection->functions && !selection->loops;
}

/* By its own name, or that of the function it was outlined or cloned from. */
bool ub_names_routine(const char *name, const UbRoutine *routine);

/* `place` is where the loop was written; FILE may be any tail of its path. */
bool ub_names_loop(const char *name, const UbFunction *function, const UbLoop *loop,
                   UbSourcePlace place);

#endif
