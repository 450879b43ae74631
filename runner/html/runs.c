#include "runner/html/runs.h"

#include <math.h>

#include "runner/html/loop.h"
#include "runner/html/markup.h"
#include "runner/report/loop_notes.h"

enum { ROWS_A_PAGE = 50 };

/* Colder loops are left to results.csv. */
static const double least_share = 0.05;

typedef struct {
    GString *out;
    const UbSweep *sweep;
    GHashTable *anchors;
    bool has_many_hosts;
} Table;

GPtrArray *ub_shown_loops(const UbSweepRun *run) {
    return run->result ? ub_hot_loops(run->result, least_share) : g_ptr_array_new();
}

char *ub_format_run_setting(const UbSweep *sweep, const UbSweepRun *run) {
    GString *setting = g_string_new(NULL);
    for (guint i = 0; i < sweep->axes->len; i++)
        if (run->values->pdata[i])
            g_string_append_printf(setting, "%s%s=%s", setting->len > 0 ? ", " : "",
                                   ub_text_or(sweep->axes->pdata[i], "?"),
                                   (const char *)run->values->pdata[i]);
    return g_string_free(setting, false);
}

static bool has_many_hosts(const UbSweep *sweep) {
    const char *first = NULL;
    for (guint i = 0; i < sweep->runs->len; i++) {
        const UbSweepRun *run = sweep->runs->pdata[i];
        first = ub_text_or(first, run->host);
        if (run->host && !g_str_equal(run->host, first))
            return true;
    }
    return false;
}

static void append_headings(const Table *table) {
    const GPtrArray *axes = table->sweep->axes;
    ub_append_heading(table->out, "Benchmark", UB_COLUMN_TEXT);
    for (guint i = 0; i < axes->len; i++)
        ub_append_heading(table->out, ub_text_or(axes->pdata[i], "?"), UB_COLUMN_TEXT);
    if (table->has_many_hosts)
        ub_append_heading(table->out, "Host", UB_COLUMN_TEXT);
    ub_append_headings(table->out, ub_loop_columns);
    ub_append_heading(table->out, "Files", UB_COLUMN_FIXED);
    ub_end_headings(table->out);
}

static void begin_row(const Table *table, const UbSweepRun *run) {
    ub_begin_entry(table->out);
    ub_append_element(table->out, "td class='benchmark'", "%s", ub_text_or(run->benchmark, "?"));
    for (guint i = 0; i < run->values->len; i++)
        ub_append_element(table->out, "td class='value'", "%s",
                          ub_text_or(run->values->pdata[i], ""));
    if (table->has_many_hosts)
        ub_append_element(table->out, "td class='value'", "%s", ub_text_or(run->host, ""));
}

/* The run's warnings go under its first row. `loop` may be NULL. */
static void end_row(const Table *table, const UbSweepRun *run, bool is_first,
                    const UbLoopResult *loop) {
    GString *out = table->out;
    g_autofree char *reason = loop ? ub_entry_reason(loop) : NULL;
    g_autoptr(GString) notes = g_string_new(NULL);
    if (loop)
        ub_append_contents_notes(notes, loop);
    bool has_warnings = is_first && run->result && run->result->warnings->len > 0;
    g_string_append(out, "<td class='files'>");
    ub_append_file_link(out, run->log, "log");
    g_string_append_c(out, ' ');
    ub_append_file_link(out, run->file, "json");
    g_string_append(out, "</td>");
    if (reason || notes->len > 0 || has_warnings) {
        g_string_append_printf(
            out, "</tr><tr class='notes'><td colspan='%u'></td><td colspan='%d'>",
            1 + run->values->len + table->has_many_hosts, UB_LOOP_COLUMN_COUNT + 1);
        ub_append_text(out, ub_text_or(reason, ""));
        ub_append_note_lines(out, notes->str);
        if (has_warnings)
            ub_append_warnings(out, run->result->warnings);
        g_string_append(out, "</td>");
    }
    ub_end_entry(out);
}

static void append_loopless_row(const Table *table, const UbSweepRun *run) {
    bool is_ok = run->status == UB_STATUS_OK;
    begin_row(table, run);
    g_string_append_printf(table->out,
                           "<td></td><td class='verdict'><span class='badge %s'>%s</span></td>"
                           "<td class='problem' colspan='%d'>",
                           is_ok ? "unknown" : "failure", ub_status_names[run->status],
                           UB_LOOP_COLUMN_COUNT - 2);
    ub_append_text(table->out, ub_text_or(run->problem, is_ok ? "no sample fell in a loop" : ""));
    g_string_append(table->out, "</td>");
    end_row(table, run, true, NULL);
}

static void append_run(const Table *table, const UbSweepRun *run) {
    g_autoptr(GPtrArray) loops = ub_shown_loops(run);
    if (loops->len == 0 || run->status != UB_STATUS_OK)
        append_loopless_row(table, run);
    for (guint i = 0; i < loops->len; i++) {
        const UbLoopResult *loop = loops->pdata[i];
        begin_row(table, run);
        ub_append_loop_cells(table->out, loop, g_hash_table_lookup(table->anchors, loop),
                             ub_bar_seconds(loop));
        end_row(table, run, i == 0, loop);
    }
}

void ub_append_run_section(GString *out, const UbSweep *sweep, GHashTable *anchors) {
    const Table table = {out, sweep, anchors, has_many_hosts(sweep)};
    ub_begin_section(out, "runs", "Runs and loops");
    ub_append_element(
        out, "p class='note'",
        "Each run’s hottest loop, and those with %s of its time or more; results.csv has them all. "
        "A filter takes words, such as memory, failed or timeout, and AXIS=VALUE.",
        ub_share_figure(least_share).text);
    ub_append_bar_legend(out, "each row has a scale of its own");
    ub_begin_filtered(out, "rows", ROWS_A_PAGE);
    ub_begin_table(out, "runs");
    append_headings(&table);
    for (guint i = 0; i < sweep->runs->len; i++)
        append_run(&table, sweep->runs->pdata[i]);
    ub_end_table(out);
    g_string_append(out, "</div>\n</section>\n");
}
