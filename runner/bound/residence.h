/* Finds out from a loop's recordings whether all that the program touches there stays in L1. */
#ifndef UBOUND_RESIDENCE_H
#define UBOUND_RESIDENCE_H

#include "runner/bound/bound.h"

typedef struct UbResidence UbResidence;

UbResidence *ub_residence_new(void);
void ub_residence_free(UbResidence *residence);

/* The times are those sampled so far, in the loop and in the whole program. */
void ub_residence_observe(UbResidence *residence, const UbLab *lab, double loop_seconds,
                          double all_seconds);

/* Whether all recordings together fit the cache and the TLB, most had no line of their own, and
 * no other code or thread had the time to take the lines away. */
bool ub_stays_in_l1(const UbResidence *residence);

#endif
