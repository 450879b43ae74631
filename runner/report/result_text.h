/* The report for people: the answer first, then the loops by what there is to gain. */
#ifndef UBOUND_RESULT_TEXT_H
#define UBOUND_RESULT_TEXT_H

#include "ubound/result.h"

/* Of a judged result. The caller frees it. */
char *ub_result_to_text(const UbResult *result, bool colour);

/* A sentence for a result of --under, or NULL. The caller frees it. */
char *ub_describe_confinement(const UbResult *result);

/* Only its head, and what was tried. */
char *ub_trials_to_text(const UbResult *result);

#endif
