/* The further experiments of --why on one unit, and the diagnosis that they add up to. */
#ifndef UBOUND_CAUSES_H
#define UBOUND_CAUSES_H

#include "runner/bound/work.h"
#include "runner/why/replays.h"

typedef struct UbCauses UbCauses;

/* The machine must outlive it. */
UbCauses *ub_causes_new(const UbMachine *machine);
void ub_causes_free(UbCauses *causes);

/* From every experiment, so that the arrays are seen from end to end. */
void ub_causes_observe(UbCauses *causes, const UbSnapshot *snapshot, const UbLoopTrace *trace);

/* On the trace that was observed last, which must have an iteration. */
void ub_causes_time(UbCauses *causes, const UbSubject *subject);

/* `loop` has its rates already, and `iterations` are the unit's in one run. NULL before the first
 * causes. */
UbDiagnosis *ub_causes_diagnosis(const UbCauses *causes, const UbWork *work,
                                 const UbLoopResult *loop, double iterations);

#endif
