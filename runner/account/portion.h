/* The estimate of a part of a scope's time, such as that under one caller. */
#ifndef UBOUND_PORTION_H
#define UBOUND_PORTION_H

#include "runner/account/estimate.h"

typedef struct {
    UbEstimate estimate;
    /* Its turns were too short to be counted apart. So the estimate is the whole scope's, with a
     * doubt that allows for whatever the other part may be. */
    bool is_mixed;
} UbPortion;

/* `is_member` goes by sample. The other part is the scope's other own or outside samples. */
UbPortion ub_estimate_portion(const UbSortedLog *sorted, int scope, const bool *is_member);

#endif
