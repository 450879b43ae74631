/* A loop as both pages show it in their tables: its name, its figures and its bars. */
#ifndef UBOUND_HTML_LOOP_H
#define UBOUND_HTML_LOOP_H

#include "runner/html/table.h"
#include "ubound/result.h"

enum { UB_LOOP_COLUMN_COUNT = 8 };
extern const UbColumn ub_loop_columns[UB_LOOP_COLUMN_COUNT + 1];

/* The loops with that share of the time, and the hottest in any case. They are borrowed. */
GPtrArray *ub_hot_loops(const UbResult *result, double least_share);

/* The id of its details, by its place among those shown; NULL if it is none of them. The caller
 * frees it. */
char *ub_anchor_of_loop(const GPtrArray *shown, const UbLoopResult *loop);

/* Never NULL. */
const char *ub_loop_label(const UbLoopResult *loop);

/* The label and the place. The label links to the element with that id, unless it is NULL. */
void ub_append_loop_title(GString *out, const UbLoopResult *loop, const char *anchor);

void ub_append_verdict_badge(GString *out, const UbLoopResult *loop);
void ub_append_badge(GString *out, UbVerdict verdict);

/* The seconds that its bars reach to; NAN if it has none. */
double ub_bar_seconds(const UbLoopResult *loop);

/* For ub_loop_columns. A bar of `full_seconds` fills its cell. */
void ub_append_loop_cells(GString *out, const UbLoopResult *loop, const char *anchor,
                          double full_seconds);

/* `scale` says in a few words how long a bar is. */
void ub_append_bar_legend(GString *out, const char *scale);

/* The terminal's notes on an entry, line for line. */
void ub_append_note_lines(GString *out, const char *notes);

#endif
