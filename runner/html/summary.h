/* The top of a result's page: the answer, the account of the time, and the warnings. */
#ifndef UBOUND_HTML_SUMMARY_H
#define UBOUND_HTML_SUMMARY_H

#include "ubound/result.h"

void ub_append_result_summary(GString *out, const UbResult *result);

/* Hardware counts, or why there are none. */
void ub_append_counter_section(GString *out, const UbResult *result);

#endif
