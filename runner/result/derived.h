/* What follows from a judged result, and so is never read from its file. */
#ifndef UBOUND_DERIVED_H
#define UBOUND_DERIVED_H

#include "ubound/result.h"

/* The lower clock of ub_slower_clock_cost, as a share of the present one. */
#define UB_SLOWER_CLOCK 0.8

/* The rate at which the loop fetches new lines, over that at which memory delivers them. */
double ub_bandwidth_share(const UbLoopResult *loop, const UbMachine *machine);

/* A model of the share by which a memory-bound loop's time would grow; NAN for other loops. */
double ub_slower_clock_cost(const UbLoopResult *loop);

/* The CPU time without waiting, which shrinks with the work. */
double ub_working_seconds(const UbResult *result);

/* Of all entries. */
double ub_refault_seconds(const UbResult *result);

/* The program's speed-up if that much of its CPU time were gone. */
double ub_gain_of_saving(const UbResult *result, double seconds);

/* The innermost line of the user's own on its path, or NULL. */
const UbCallFrame *ub_own_frame(const UbCaller *caller);

/* For an entry in a library, that of its largest caller; else NULL. */
const UbCallFrame *ub_called_from(const UbLoopResult *entry);

/* Of the tried changes that gained, the fastest; or NULL. */
const UbTriedChange *ub_best_change(const UbResult *result);

/* Around which a timeline has its time. */
double ub_mean_step(const GArray *timeline);

#endif
