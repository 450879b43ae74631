/* The further experiments of --why on one unit, and the diagnosis that they add up to. */
#ifndef UBOUND_INQUIRY_H
#define UBOUND_INQUIRY_H

#include "runner/bound/census.h"
#include "runner/why/replays.h"

typedef struct UbInquiry UbInquiry;

/* The machine must outlive it. */
UbInquiry *ub_inquiry_new(const UbMachine *machine);
void ub_inquiry_free(UbInquiry *inquiry);

/* From every experiment, so that the arrays are seen from end to end. */
void ub_inquiry_observe(UbInquiry *inquiry, const UbLab *lab, const UbCourse *course);

/* On the course that was observed last, which must have an iteration. */
void ub_inquire(UbInquiry *inquiry, const UbSubject *subject);

/* `loop` has its rates already, and `iterations` are the unit's in one run. NULL before the first
 * inquiry. */
UbDiagnosis *ub_inquiry_diagnosis(const UbInquiry *inquiry, const UbCensus *census,
                                  const UbLoopResult *loop, double iterations);

#endif
