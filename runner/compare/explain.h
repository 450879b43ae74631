/* What follows from a loop's diagnosis: its limit, its costliest arrays, and advice. The rules are
 * those of docs/why.md. */
#ifndef UBOUND_EXPLAIN_H
#define UBOUND_EXPLAIN_H

#include "ubound/result.h"

/* Of a judged result. Does nothing to one without a machine, and may be called again. */
void ub_explain(UbResult *result);

/* As in the result file. UB_LIMIT_UNKNOWN has no name. */
const char *ub_limit_name(UbLimit limit);
const char *ub_pattern_name(UbPattern pattern);
const char *ub_trial_name(UbTrial trial);

/* NULL where the array's addresses are not known. */
const char *ub_cause_name(const UbArrayResult *array);

#endif
