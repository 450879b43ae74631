/* Finds out from a loop's recordings whether all that the program touches there stays in L1. */
#ifndef UBOUND_L1_FIT_H
#define UBOUND_L1_FIT_H

#include "runner/bound/bound.h"

typedef struct UbL1Fit UbL1Fit;

UbL1Fit *ub_l1_fit_new(void);
void ub_l1_fit_free(UbL1Fit *fit);

/* The times are those sampled so far, in the loop and in the whole program. */
void ub_l1_fit_observe(UbL1Fit *fit, const UbSnapshot *snapshot, double loop_seconds,
                       double all_seconds);

/* Whether all recordings together fit the cache and the TLB, most had no line of their own, and
 * no other code or thread had the time to take the lines away. */
bool ub_stays_in_l1(const UbL1Fit *fit);

#endif
