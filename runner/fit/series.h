/* The constants of a formula for one series of times, in each range of sizes. */
#ifndef UBOUND_FIT_SERIES_H
#define UBOUND_FIT_SERIES_H

#include "runner/fit/shape.h"
#include "runner/fit/steps.h"

typedef struct {
    double from, to; /* its measured sizes */
    int points;      /* 0 if it has no constants */
    bool is_scaled;  /* it has too few points for more than one factor on the shape of the work */
    UbSolution solution;
    double point_error;                      /* the typical stated one */
    UbInterval constants[UB_MOST_CONSTANTS]; /* without an interval for one that was held */
} UbRange;

typedef struct {
    GArray *ranges; /* UbRange: one more than there are boundaries */
    int points;
    double error;   /* on held-out points, relative; may be NAN */
    double scatter; /* the variance of the residuals over the stated one; at least 1 */
    int freedom;
} UbSeriesFit;

void ub_series_fit_init(UbSeriesFit *series, const UbFormula *formula, UbData data,
                        const UbShape *shape, const GArray *boundaries);
void ub_series_fit_clear(UbSeriesFit *series);

static inline const UbRange *ub_series_range(const UbSeriesFit *series, guint index) {
    return &g_array_index(series->ranges, UbRange, index);
}

/* The seconds of one run, with the constants of a range. All NAN where there is no such time. */
UbInterval ub_series_predict(const UbSeriesFit *series, guint index, const UbFormula *formula,
                             const double *at);

#endif
