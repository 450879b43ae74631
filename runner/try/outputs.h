/* Holds a run's output and status against the original's. Lines are compared one by one, so a
 * printed time spoils only its own. */
#ifndef UBOUND_OUTPUTS_H
#define UBOUND_OUTPUTS_H

#include "runner/try/timed_run.h"

typedef struct UbOutputs UbOutputs;

/* Takes the last run's as the original's. */
UbOutputs *ub_outputs_new(const UbTimedProgram *program, int wait_status);
void ub_outputs_free(UbOutputs *outputs);

/* Of another run of the original: what differs is not compared from now on. */
void ub_note_original(UbOutputs *outputs, const UbTimedProgram *program, int wait_status);

/* How a changed run differed. The original may yet be seen to vary there too. */
typedef struct UbDeviation UbDeviation;
UbDeviation *ub_deviation_new(void);
void ub_deviation_free(UbDeviation *deviation);
void ub_note_changed(const UbOutputs *outputs, const UbTimedProgram *program, int wait_status,
                     UbDeviation *deviation);

/* Its first difference in what the original has never varied in, or NULL. The caller frees it. */
char *ub_describe_deviation(const UbOutputs *outputs, const UbDeviation *deviation);

/* What could not be compared, or NULL. The caller frees it. */
char *ub_describe_variation(const UbOutputs *outputs);

#endif
