/* Tables that the page's script can sort, and lists that it can filter. An entry of a table is a
 * tbody, so that its notes stay with it. */
#ifndef UBOUND_HTML_TABLE_H
#define UBOUND_HTML_TABLE_H

#include <glib.h>

#include "runner/html/figures.h"

typedef enum {
    UB_COLUMN_TEXT,   /* sorted by what it says, with numbers in it by value */
    UB_COLUMN_NUMBER, /* sorted by each cell's key, and aligned to the right */
    UB_COLUMN_RANK,   /* the same, but aligned to the left */
    UB_COLUMN_FIXED   /* not sorted */
} UbColumnKind;

/* A list of them ends with one whose title is NULL. */
typedef struct {
    const char *title;
    UbColumnKind kind;
} UbColumn;

/* The headings follow, then ub_end_headings, the entries and ub_end_table. */
void ub_begin_table(GString *out, const char *style);
void ub_append_heading(GString *out, const char *title, UbColumnKind kind);
void ub_append_headings(GString *out, const UbColumn *columns);
void ub_end_headings(GString *out);
void ub_end_table(GString *out);

/* Opens an entry and its first row. */
void ub_begin_entry(GString *out);
void ub_end_entry(GString *out);

/* Opens a cell. One whose key is not finite sorts last, in both directions. */
void ub_begin_keyed_cell(GString *out, const char *style, double key);
void ub_append_number_cell(GString *out, double key, UbFigure figure);
void ub_append_seconds_cell(GString *out, double seconds);
void ub_append_share_cell(GString *out, double share);

/* Opens a div, which the caller closes. The script gives it a filter for the elements of class
 * "entry" in it, and shows `page` of them at a time. `noun` is our own text, in the plural. */
void ub_begin_filtered(GString *out, const char *noun, guint page);

#endif
