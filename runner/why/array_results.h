/* From what the recordings showed of each array to its record in a diagnosis. */
#ifndef UBOUND_ARRAY_RESULTS_H
#define UBOUND_ARRAY_RESULTS_H

#include "runner/why/arrays.h"

typedef struct {
    const UbMachine *machine;
    double recorded; /* iterations of the unit */
    double per_unit; /* iterations of the busiest loop, for each of those */
    double trip_count;
} UbArrayScale;

void ub_describe_arrays(const UbArrays *arrays, const UbArrayScale *scale, UbDiagnosis *diagnosis);

/* Of doubles, which it reorders; NAN for none. */
double ub_median(GArray *values);

#endif
