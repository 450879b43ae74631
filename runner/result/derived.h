/* Figures that follow from a judged loop with a diagnosis, and so are written but never read. */
#ifndef UBOUND_DERIVED_H
#define UBOUND_DERIVED_H

#include "ubound/result.h"

/* The lower clock of ub_slower_clock_cost, as a share of the present one. */
#define UB_SLOWER_CLOCK 0.8

/* The rate at which the loop fetches new lines, over that at which memory delivers them. */
double ub_bandwidth_share(const UbLoopResult *loop, const UbMachine *machine);

/* A model of the share by which a memory-bound loop's time would grow; NAN for other loops. */
double ub_slower_clock_cost(const UbLoopResult *loop);

#endif
