/* The statistics of runs that are timed against each other. `above` and `below` hold seconds, as
 * doubles, and a ratio is that of their sums. */
#ifndef UBOUND_PAIRS_H
#define UBOUND_PAIRS_H

#include "ubound/result.h"

/* How far the ratio's interval reaches, as a logarithm, by how each pair departs from it. `risk` is
 * the chance that it misses the truth. NAN for a single pair. */
double ub_scatter_of_pairs(const GArray *above, const GArray *below, double risk);

/* An interval that holds the truth in 95% of experiments, although they may stop at any look, and
 * one of that many claims may be singled out. */
UbInterval ub_paired_ratio(const GArray *above, const GArray *below, int claims);

/* Whether an experiment may stop after that many pairs, with that ratio: it tells the two apart, or
 * shows that they are equal. */
bool ub_may_stop(guint pairs, UbInterval ratio);

/* The same reach for times that were measured on different occasions. Each array may be NULL, for a
 * single run. */
double ub_scatter_of_occasions(const GArray *above, const GArray *below);

/* For the time after a change, over that before. */
UbOutcome ub_outcome_of(UbInterval ratio);

#endif
