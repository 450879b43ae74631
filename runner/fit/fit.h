/* All that `ubound fit` works out from a sweep. The steps for each loop are in model.c. */
#ifndef UBOUND_FIT_H
#define UBOUND_FIT_H

#include "runner/fit/predict.h"

/* Any member may be NULL. The lists end with NULL. */
typedef struct {
    const char *formula;
    const char *const *points;                        /* to predict */
    const char *const *benchmarks, *const *functions; /* patterns with * and ? */
} UbFitRequest;

typedef struct {
    UbModel *model;
    char *setting;          /* as from ub_describe_setting */
    GPtrArray *predictions; /* UbPrediction, for the points that apply to its setting */
} UbLoopFit;

typedef struct {
    const UbSweep *sweep;
    UbFormula *formula;  /* NULL if none was given */
    GPtrArray *loops;    /* UbLoopFit */
    GPtrArray *warnings; /* strings; the sweep's own come last */
} UbFit;

/* Borrows the sweep. Fails with UB_ERROR_INPUT, also where no loop can be fitted. */
UbFit *ub_fit_sweep(const UbSweep *sweep, const UbFitRequest *request, GError **error);
void ub_fit_free(UbFit *fit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbFit, ub_fit_free)

#endif
