/* What a loop's misses cost, and why they happen. All take a judged loop with a diagnosis. */
#ifndef UBOUND_MISSES_H
#define UBOUND_MISSES_H

#include "ubound/result.h"

/* From this share of the memory's bandwidth on, only moving fewer bytes helps. */
#define UB_NEAR_BANDWIDTH 0.6

/* The lower clock of ub_slower_clock_cost, as a share of the present one. */
#define UB_SLOWER_CLOCK 0.8

/* Fills in each array's share and cause, and puts the costliest first. */
void ub_explain_arrays(const UbLoopResult *loop, const UbMachine *machine);

/* Whether its timed cost stands out from noise. */
bool ub_is_costly(const UbArrayResult *array);

/* The first that costs something or leaves L1; NULL if none does. */
const UbArrayResult *ub_costliest_array(const UbDiagnosis *diagnosis);

/* How often the run fetches each of the array's lines. */
double ub_count_passes(const UbLoopResult *loop, const UbArrayResult *array,
                       const UbMachine *machine);

/* The rate at which the loop fetches new lines, over that at which memory delivers them. */
double ub_bandwidth_share(const UbLoopResult *loop, const UbMachine *machine);

/* A model of the share by which a memory-bound loop's time would grow; NAN for other loops. */
double ub_slower_clock_cost(const UbLoopResult *loop);

#endif
