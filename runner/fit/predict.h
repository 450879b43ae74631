/* A loop's time, headroom and verdict at a point that was not run. */
#ifndef UBOUND_FIT_PREDICT_H
#define UBOUND_FIT_PREDICT_H

#include "runner/fit/model.h"

typedef struct {
    char *point; /* as the user wrote it */
    guint range;
    UbInterval seconds[UB_SERIES_COUNT];
    UbInterval headroom; /* NAN without a verdict */
    UbVerdict verdict;
    bool borderline;
    double bytes;       /* of data; may be NAN */
    GPtrArray *caveats; /* strings: why not to trust the numbers */
    char *reason;       /* why the verdict is unknown */
} UbPrediction;

/* `at` has a number for each of the model's variables. */
UbPrediction *ub_predict(const UbModel *model, const GPtrArray *axes, const char *point,
                         const double *at);
void ub_prediction_free(UbPrediction *prediction);

#endif
