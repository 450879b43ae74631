/* The statistics that `run` and `compare` share. Errors are relative: each is the logarithm of a
 * factor. */
#ifndef UBOUND_UNCERTAINTY_H
#define UBOUND_UNCERTAINTY_H

#include "ubound/result.h"

/* What a sample of that length adds to the variance of its owner's time, and of that of the
 * thread's previous owner, where the two differ.
 *
 * Samples are evenly spaced, so a time is uncertain only where the owner changes. Half a squared
 * sample for each change gives the binomial variance where owners alternate quickly, and next to
 * none for a long phase. */
double ub_variance_of_change(double seconds);

/* How far a 95% interval reaches, given a standard deviation with that many degrees of freedom;
 * INFINITY for one that is known. */
double ub_error_of_deviation(double deviation, double freedom);

UbInterval ub_interval_around(double estimate, double error_below, double error_above);

#endif
