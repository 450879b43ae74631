/* The text of a dry run. */
#ifndef UBOUND_SWEEP_DRY_RUN_H
#define UBOUND_SWEEP_DRY_RUN_H

#include <stdio.h>

#include "runner/sweep/plan.h"

/* The lists hold those of the plan's builds and runs that are still to do. */
void ub_print_dry_run(const UbPlan *plan, const GPtrArray *builds, const GPtrArray *runs,
                      FILE *stream);

#endif
