/* A copy of a counted loop that ends after a given number of iterations, with no instruction added
 * to its body: only the limit of its own last test is another. A countdown would add a branch, and
 * a third one in a cache line made a tight loop 45% slower on Zen 4. */
#ifndef PATCHER_PROBE_LIMITED_H
#define PATCHER_PROBE_LIMITED_H

#include "ubound/stopper.h"

/* Adds it to a probe that copies the nest and counts down, if the loop has such a test. */
void ub_add_limited_copy(UbStopper *stopper, const UbLoop *loop, int stop_cell);

#endif
