/* What a loop's misses cost, and why they happen. All take a judged loop with a diagnosis. */
#ifndef UBOUND_MISSES_H
#define UBOUND_MISSES_H

#include "ubound/result.h"

/* From this share of the memory's bandwidth on, only moving fewer bytes helps. */
#define UB_NEAR_BANDWIDTH 0.6

/* Fills in each array's share and cause, and puts the costliest first. */
void ub_explain_arrays(const UbLoopResult *loop, const UbMachine *machine);

/* Whether its timed cost stands out from noise. */
bool ub_is_costly(const UbArrayResult *array);

/* The first that costs something or leaves L1; NULL if none does. */
const UbArrayResult *ub_costliest_array(const UbDiagnosis *diagnosis);

/* How often the run fetches each of the array's lines. */
double ub_count_passes(const UbLoopResult *loop, const UbArrayResult *array,
                       const UbMachine *machine);

#endif
