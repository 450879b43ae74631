/* What a page says of a parallel program. Each shows nothing where there is nothing to say. */
#ifndef UBOUND_HTML_PARALLEL_H
#define UBOUND_HTML_PARALLEL_H

#include "ubound/result.h"

void ub_append_rank_section(GString *out, const UbResult *result);
void ub_append_wait_section(GString *out, const UbResult *result);

/* Its spread over threads, its time in shared-access calls, and the data that threads share. */
void ub_append_parallel_details(GString *out, const UbLoopResult *loop);

#endif
