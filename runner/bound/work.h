/* What recordings show of the work in a loop: which loops run in it, how often, and on how much. */
#ifndef UBOUND_WORK_H
#define UBOUND_WORK_H

#include "runner/bound/loop_trace.h"
#include "ubound/result.h"

typedef struct UbWork UbWork;

UbWork *ub_work_new(void);
void ub_work_free(UbWork *work);

/* `is_own` goes by step. An inner loop with an entry of its own takes its work along with its time.
 */
void ub_work_add(UbWork *work, const UbLoopTrace *trace, const bool *is_own);

/* The loop that does most of the work, if any, and its iterations for each of the unit's. */
UbLoopPlace ub_work_busiest(const UbWork *work, double *iterations);

/* Fills in the trip count and the rates, given what the probe on `counted` found. */
void ub_work_describe(const UbWork *work, const UbLoop *counted, double iteration_seconds,
                      double counted_trips, UbLoopResult *result);

#endif
