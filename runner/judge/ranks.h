/* What follows for a job from its ranks. */
#ifndef UBOUND_COMPARE_RANKS_H
#define UBOUND_COMPARE_RANKS_H

#include "ubound/result.h"

/* Fills in their shares, from loops that have their headroom or their reason. */
void ub_judge_ranks(UbResult *result);

/* The busiest rank's time without waiting, over the mean of all; NAN where that says nothing. */
double ub_imbalance(const UbResult *result);

/* Its time without waiting. */
double ub_busy_seconds(const UbRankResult *rank);

#endif
