/* How a loop's work grows, apart from what each piece of it costs. Counts of iterations show that
 * best, since neither the caches nor the machine's speed touch them. Failing those, the bound does,
 * and then the time itself. */
#ifndef UBOUND_FIT_SHAPE_H
#define UBOUND_FIT_SHAPE_H

#include "runner/fit/solve.h"
#include "runner/fit/track.h"

typedef struct {
    double from, to; /* sizes */
    UbSolution solution;
} UbPiece;

typedef struct {
    UbMeasure measure;
    GArray *data;          /* UbDatum */
    UbFormula *suggestion; /* may be NULL */
    double suggestion_error;
    GArray *pieces; /* UbPiece, by size; more than one only where the work itself jumps */
    double error;   /* of the pieces, on held-out points */
} UbShape;

/* Chooses a measure that at least `fewest` points have, and suggests a formula. */
void ub_shape_init(UbShape *shape, const UbTrack *track, const GPtrArray *axes, int fewest);
void ub_shape_clear(UbShape *shape);

/* Sets the pieces. Fails if the formula has no finite value at some point. */
bool ub_shape_fit(UbShape *shape, const UbFormula *formula);

/* Whether an error on held-out points is above the tolerance, and more than sampling explains. */
bool ub_is_poor(double error, UbData data, double tolerance);

#endif
