/* What a report says of page faults. */
#ifndef UBOUND_FAULT_TEXT_H
#define UBOUND_FAULT_TEXT_H

#include "ubound/result.h"

/* A sentence for the headline; NULL where little is to gain. The caller frees it. */
char *ub_describe_keeping_gain(const UbResult *result);

typedef struct {
    const UbLoopResult *loop;
    const UbFaultSource *source;
} UbFaultRow;

/* UbFaultRow, the costliest first; empty where faults take little time. The caller owns it. */
GArray *ub_list_fault_rows(const UbResult *result);

/* Such as "work, from solver.c:12". It may hold any bytes. The caller frees it. */
char *ub_describe_fault_source(const UbFaultSource *source);

/* Ends with an empty line, or appends nothing. */
void ub_append_fault_section(GString *out, const UbResult *result);

#endif
