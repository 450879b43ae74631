/* The top of a result's page: the answer, the account of the time, and the warnings. */
#ifndef UBOUND_HTML_SUMMARY_H
#define UBOUND_HTML_SUMMARY_H

#include "runner/report/html_figures.h"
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

/* The part's entry in a legend. */
void ub_append_key(GString *out, const UbBarPart *part, UbFigure figure);

#endif
