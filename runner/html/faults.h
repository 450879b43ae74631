/* The memory on which a program takes its page faults. */
#ifndef UBOUND_FAULTS_H
#define UBOUND_FAULTS_H

#include "ubound/result.h"

/* Nothing where they take little time. `shown` are the UbLoopResult that have details. */
void ub_append_page_fault_section(GString *out, const UbResult *result, const GPtrArray *shown);

#endif
