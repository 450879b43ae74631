/* The top of a result's page: the answer, the account of the time, and the warnings. */
#ifndef UBOUND_HTML_SUMMARY_H
#define UBOUND_HTML_SUMMARY_H

#include "ubound/result.h"

void ub_append_result_summary(GString *out, const UbResult *result);

/* Hardware counts, or why there are none. */
void ub_append_counter_section(GString *out, const UbResult *result);

typedef struct {
    const char *style, *name; /* our own text */
    double amount;
} UbBarPart;

/* One bar of all the parts in a row. A part of `whole` would fill it. */
void ub_append_stacked_bar(GString *out, const UbBarPart *parts, size_t count, double whole);

/* The same with a legend, for parts that are shares of 1. */
void ub_append_share_bar(GString *out, const UbBarPart *parts, size_t count);

#endif
