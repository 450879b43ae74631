/* What follows for a job from its ranks. */
#ifndef UBOUND_COMPARE_RANKS_H
#define UBOUND_COMPARE_RANKS_H

#include "ubound/result.h"

/* Fills in their shares, from loops that have their headroom or their reason. */
void ub_judge_ranks(UbResult *result);

/* Sets the imbalance, and replaces the program's headroom by what the slowest rank allows. */
void ub_conclude_ranks(UbResult *result);

/* Its time without waiting. */
double ub_busy_seconds(const UbRankResult *rank);

#endif
