#ifndef UBOUND_TALLY_H
#define UBOUND_TALLY_H

#include "runner/account/blocks.h"

/* Adds a sample to its owner. `previous` had the thread's last one; either may be NULL.
 *
 * Samples are evenly spaced, so a time is uncertain only where the owner changes. Half a squared
 * sample for each change gives the binomial variance where owners alternate quickly, and next to
 * none for a long phase. A sample that came late may have missed a change. */
static inline void ub_tally_sample(UbSampledTime *previous, UbSampledTime *owner, double seconds,
                                   double period) {
    double change = owner == previous ? 0 : seconds * seconds / 2;
    if (previous)
        previous->variance += change;
    if (owner) {
        double lateness = MAX(seconds - 2 * period, 0);
        owner->variance += change + lateness * lateness / 2;
        owner->seconds += seconds;
        owner->samples++;
    }
}

#endif
