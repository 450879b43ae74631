/* A formula fitted to one loop: its ranges of sizes, and the constants of both series in each. */
#ifndef UBOUND_FIT_MODEL_H
#define UBOUND_FIT_MODEL_H

#include "runner/fit/series.h"

typedef enum {
    UB_FIT_NONE,     /* there are no constants; `problem` says why */
    UB_FIT_UNTESTED, /* no point is left over to test them on */
    UB_FIT_GOOD,
    UB_FIT_SCATTERED, /* the times stray from it, but no other formula is called for */
    UB_FIT_WRONG,
    UB_FIT_QUALITY_COUNT
} UbFitQuality;

typedef struct {
    UbTrack *track;
    UbGrowth growth;
    UbShape shape;
    const UbFormula *formula; /* the given one, or else the shape's suggestion; may be NULL */
    UbFitQuality quality;
    char *problem;
    GArray *boundaries;                  /* UbBoundary, by size */
    UbSeriesFit series[UB_SERIES_COUNT]; /* with NULL for ranges under UB_FIT_NONE */
} UbModel;

/* Takes the track, and borrows the formula, which is NULL to have one suggested. */
UbModel *ub_model_new(UbTrack *track, const UbFormula *formula, const GPtrArray *axes);
void ub_model_free(UbModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbModel, ub_model_free)

static inline const UbBoundary *ub_model_boundary(const UbModel *model, guint index) {
    return &g_array_index(model->boundaries, UbBoundary, index);
}

/* The index of the range that applies at a size. */
guint ub_model_range_at(const UbModel *model, double size);

/* One that describes the work much better than a formula that is wrong; else NULL. */
const UbFormula *ub_model_better_formula(const UbModel *model);

#endif
