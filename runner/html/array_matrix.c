/* Loops against arrays, with the time that each array's misses cost each loop. */
#include <math.h>

#include "runner/html/loop.h"
#include "runner/html/markup.h"
#include "runner/html/why.h"
#include "runner/report/terminal.h"
#include "runner/result/names.h"
#include "ubound/backports.h"

enum { MOST_COLUMNS = 12, NAME_COLUMNS = 24, SHADES = 4, PERCENT = 100 };

typedef struct {
    const char *name;
    double seconds; /* in all loops; NAN if it was timed in none */
} Column;

static bool has_arrays(const UbLoopResult *loop) {
    return loop->diagnosis && loop->diagnosis->arrays->len > 0;
}

/* The costliest of that name, or NULL. */
static const UbArrayResult *find_array(const UbLoopResult *loop, const char *name) {
    const GPtrArray *arrays = loop->diagnosis->arrays;
    for (guint i = 0; i < arrays->len; i++)
        if (g_str_equal(ub_array_label(arrays->pdata[i]), name))
            return arrays->pdata[i];
    return NULL;
}

static void add_to_columns(GPtrArray *columns, GHashTable *by_name, const UbLoopResult *loop) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *arrays = loop->diagnosis->arrays;
    for (guint i = 0; i < arrays->len; i++) {
        char *name = (char *)ub_array_label(arrays->pdata[i]);
        Column *column = g_hash_table_lookup(by_name, name);
        if (!column) {
            column = ub_memdup(&(Column){name, NAN}, sizeof *column);
            g_ptr_array_add(columns, column);
            g_hash_table_insert(by_name, name, column);
        }
        double seconds = ub_array_seconds(loop, arrays->pdata[i]);
        if (g_hash_table_add(seen, name) && isfinite(seconds))
            column->seconds = fmax(column->seconds, 0) + seconds;
    }
}

static int costliest_first(const void *one, const void *other) {
    const Column *const *first = one, *const *second = other;
    return ub_compare_falling((*first)->seconds, (*second)->seconds);
}

static GPtrArray *list_columns(const GPtrArray *loops) {
    GPtrArray *columns = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < loops->len; i++)
        if (has_arrays(loops->pdata[i]))
            add_to_columns(columns, by_name, loops->pdata[i]);
    g_ptr_array_sort(columns, costliest_first);
    return columns;
}

static void append_headings(GString *out, const GPtrArray *columns) {
    ub_append_heading(out, "Loop", UB_COLUMN_TEXT);
    ub_append_heading(out, "All misses", UB_COLUMN_NUMBER);
    for (guint i = 0; i < columns->len; i++) {
        g_autofree char *name =
            ub_fit_text(((const Column *)columns->pdata[i])->name, NAME_COLUMNS);
        ub_append_heading(out, name, UB_COLUMN_NUMBER);
    }
    ub_end_headings(out);
}

/* A cost of `darkest_seconds` gets the strongest shade. */
static void append_cost(GString *out, double seconds, double darkest_seconds) {
    if (!isfinite(seconds)) {
        ub_append_number_cell(out, NAN, (UbFigure){"–"});
        return;
    }
    g_autofree char *style = g_strdup_printf(
        "number shade-%.0f", round(SHADES * ub_percent_within(seconds, darkest_seconds) / PERCENT));
    ub_begin_keyed_cell(out, style, seconds);
    g_string_append_printf(out, "%s</td>", ub_seconds_figure(seconds).text);
}

static void append_row(GString *out, const UbLoopResult *loop, const GPtrArray *columns) {
    const Column *costliest = columns->pdata[0];
    ub_begin_entry(out);
    g_string_append(out, "<td class='loop'>");
    ub_append_loop_title(out, loop, NULL);
    g_string_append(out, "</td>");
    ub_append_seconds_cell(out, loop->gain_seconds);
    for (guint i = 0; i < columns->len; i++) {
        const UbArrayResult *array = find_array(loop, ((const Column *)columns->pdata[i])->name);
        if (array)
            append_cost(out, ub_array_seconds(loop, array), costliest->seconds);
        else
            g_string_append(out, "<td></td>");
    }
    ub_end_entry(out);
}

static void append_totals(GString *out, const GPtrArray *columns) {
    g_string_append(out, "<tfoot><tr><td>In all these loops</td><td></td>");
    for (guint i = 0; i < columns->len; i++)
        append_cost(out, ((const Column *)columns->pdata[i])->seconds, NAN);
    g_string_append(out, "</tr></tfoot>\n");
}

void ub_append_array_section(GString *out, const GPtrArray *loops) {
    g_autoptr(GPtrArray) columns = list_columns(loops);
    guint array_count = columns->len;
    if (array_count == 0)
        return;
    g_ptr_array_set_size(columns, (int)MIN(array_count, MOST_COLUMNS));
    ub_begin_section(out, "arrays", "Loops by arrays");
    g_string_append(out,
                    "<p class='note'>The time that each array’s misses cost each loop, with "
                    "only that array out of the cache. Misses overlap, so a row’s costs need "
                    "not add up. A dash marks an array that the loop uses, with no timed cost. "
                    "Arrays of one name share a column.</p>\n");
    ub_begin_table(out, "matrix");
    append_headings(out, columns);
    for (guint i = 0; i < loops->len; i++)
        if (has_arrays(loops->pdata[i]))
            append_row(out, loops->pdata[i], columns);
    append_totals(out, columns);
    ub_end_table(out);
    if (array_count > columns->len)
        ub_append_element(out, "p class='note'",
                          "These are the costliest of %u arrays; each loop’s details list its own.",
                          array_count);
    g_string_append(out, "</section>\n");
}
