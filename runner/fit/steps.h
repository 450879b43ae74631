/* Finds the sizes at which the cost of a loop's work steps up or down. No formula is involved, so
 * it is all one whether the work grows with the size or is held constant. */
#ifndef UBOUND_FIT_STEPS_H
#define UBOUND_FIT_STEPS_H

#include "runner/fit/growth.h"

typedef struct {
    double below, above; /* the measured sizes on each side */
    double size;         /* between those */
    double factor;       /* on the headroom or else an iteration's time; NAN if the work changes */
    UbLevel cache;       /* that the data leaves; UB_LEVEL_MEMORY if that cannot be told */
} UbBoundary;

UbBoundary ub_boundary_between(double below, double above, double factor);

/* UbBoundary, by size. `iterations_compare` says that an iteration is the same work at all sizes.
 */
GArray *ub_find_steps(const UbGrowth *growth, bool iterations_compare);

/* Keeps them in order, and leaves out one that overlaps another. */
void ub_add_boundary(GArray *boundaries, UbBoundary boundary);

#endif
