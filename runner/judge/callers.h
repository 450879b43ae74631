/* The verdicts of an entry's callers. */
#ifndef UBOUND_CALLERS_H
#define UBOUND_CALLERS_H

#include "ubound/result.h"

/* For an entry that has its own verdict. Sorts them. */
void ub_judge_callers(UbLoopResult *entry, double total_seconds);

#endif
