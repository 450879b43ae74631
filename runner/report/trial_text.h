/* What `ubound try` found. */
#ifndef UBOUND_TRIAL_TEXT_H
#define UBOUND_TRIAL_TEXT_H

#include "runner/result/derived.h"

/* For a shell; NULL for a change without settings. The caller frees it. */
char *ub_format_changed_command(const UbResult *result, const UbTriedChange *change);

/* One sentence on the best change, or on there being none. The caller frees it. */
char *ub_conclude_trials(const UbResult *result);

/* Nothing for a result without trials. */
void ub_append_trials(GString *out, const UbResult *result);

#endif
