/* Bars whose parts have the colour of a verdict, or of a share of the time. */
#ifndef UBOUND_HTML_BARS_H
#define UBOUND_HTML_BARS_H

#include <glib.h>

#include "runner/html/figures.h"

typedef struct {
    const char *style, *name; /* our own text */
    double amount;
} UbBarPart;

/* One bar of all the parts in a row. A part of `whole` would fill it. */
void ub_append_stacked_bar(GString *out, const UbBarPart *parts, size_t count, double whole);

/* The part's entry in a legend. */
void ub_append_key(GString *out, const UbBarPart *part, UbFigure figure);

/* A stacked bar with its legend, for parts that are shares of 1. */
void ub_append_share_bar(GString *out, const UbBarPart *parts, size_t count);

/* A row with a name, a bar and a figure for each part whose amount is known. */
void ub_append_bar_list(GString *out, const UbBarPart *parts, size_t count,
                        UbFigure (*format)(double));

#endif
