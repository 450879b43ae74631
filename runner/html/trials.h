/* What `ubound try` found, at the top of a page. */
#ifndef UBOUND_TRIALS_H
#define UBOUND_TRIALS_H

#include "ubound/result.h"

/* Nothing for a result without trials. */
void ub_append_trial_table(GString *out, const UbResult *result);

#endif
