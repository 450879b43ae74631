/* The page of a sweep: what came of it, each benchmark in a row, and then every run. */
#include <math.h>

#include "runner/html/bars.h"
#include "runner/html/html.h"
#include "runner/html/loop.h"
#include "runner/html/markup.h"
#include "runner/html/roofline.h"
#include "runner/html/runs.h"
#include "runner/html/size_chart.h"
#include "runner/html/sweep_code.h"
#include "runner/result/names.h"

enum { BENCHMARKS_A_PAGE = 40 };

static const char *benchmark_of(const UbSweepRun *run) {
    return ub_text_or(run->benchmark, "?");
}

/* A run without the machine's figures cannot be on a roofline. */
static const char *measured_host_of(const UbSweepRun *run) {
    return run->result && run->result->machine ? ub_text_or(run->host, "?") : NULL;
}

/* Lists of borrowed runs, in the order in which their keys first appear. A NULL key is in none. */
static GPtrArray *group_runs(const GPtrArray *runs, const char *(*key_of)(const UbSweepRun *)) {
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < runs->len; i++) {
        char *key = (char *)key_of(runs->pdata[i]);
        if (!key)
            continue;
        if (!g_hash_table_contains(by_key, key)) {
            g_ptr_array_add(groups, g_ptr_array_new());
            g_hash_table_insert(by_key, key, groups->pdata[groups->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(by_key, key), runs->pdata[i]);
    }
    return groups;
}

typedef struct {
    guint statuses[UB_STATUS_COUNT];
    guint verdicts[UB_VERDICT_COUNT]; /* of each good run's hottest loop */
    double least_headroom, most_headroom;
} Tally;

static Tally tally_runs(const GPtrArray *runs) {
    Tally tally = {.least_headroom = NAN, .most_headroom = NAN};
    for (guint i = 0; i < runs->len; i++) {
        const UbSweepRun *run = runs->pdata[i];
        tally.statuses[run->status]++;
        if (!ub_whole_result(run))
            continue;
        const UbLoopResult *hottest = run->result->loops->len ? run->result->loops->pdata[0] : NULL;
        tally.verdicts[hottest ? hottest->verdict : UB_VERDICT_UNKNOWN]++;
        tally.least_headroom = fmin(tally.least_headroom, run->result->headroom.estimate);
        tally.most_headroom = fmax(tally.most_headroom, run->result->headroom.estimate);
    }
    return tally;
}

static void append_outcomes(GString *out, const Tally *tally, guint run_count, bool has_legend) {
    const UbBarPart parts[] = {
        {"memory", "memory-bound", tally->verdicts[UB_VERDICT_MEMORY]},
        {"mixed", "mixed", tally->verdicts[UB_VERDICT_MIXED]},
        {"cpu", "CPU-bound", tally->verdicts[UB_VERDICT_CPU]},
        {"unknown", "unknown", tally->verdicts[UB_VERDICT_UNKNOWN]},
        {"failure", "without a result", run_count - tally->statuses[UB_STATUS_OK]},
    };
    ub_append_stacked_bar(out, parts, G_N_ELEMENTS(parts), run_count);
    if (!has_legend)
        return;
    g_string_append(out, "<ul class='legend'><li>Runs, by their hottest loop:</li>");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i].amount > 0)
            ub_append_key(out, &parts[i], ub_count_figure(parts[i].amount));
    g_string_append(out, "</ul>\n");
}

static void append_answer(GString *out, const Tally *tally) {
    guint measured = tally->statuses[UB_STATUS_OK];
    if (measured == 0)
        g_string_append(out, "<h1>No run has a result</h1>\n");
    else
        g_string_append_printf(out,
                               "<h1>The hottest loop is memory-bound in <strong>%u of %u</strong> "
                               "measured run%s</h1>\n",
                               tally->verdicts[UB_VERDICT_MEMORY], measured, ub_plural(measured));
}

static void append_summary(GString *out, const UbSweep *sweep, guint benchmark_count) {
    Tally tally = tally_runs(sweep->runs);
    guint count = sweep->runs->len;
    append_answer(out, &tally);
    g_string_append(out, "<dl class='facts'>\n");
    ub_append_term(out, "Benchmarks", "%u", benchmark_count);
    ub_append_term(out, "Runs", "%u", count);
    for (int status = 0; status < UB_STATUS_COUNT; status++)
        if (tally.statuses[status] > 0)
            ub_append_term(out, ub_status_names[status], "%u", tally.statuses[status]);
    if (isfinite(tally.most_headroom))
        ub_append_term(out, "Whole-program headroom", "%s to %s",
                       ub_figure(tally.least_headroom, "×").text,
                       ub_figure(tally.most_headroom, "×").text);
    g_string_append(out, "</dl>\n");
    if (count > 0)
        append_outcomes(out, &tally, count, true);
    ub_append_warnings(out, sweep->warnings);
    g_string_append(out, "<nav><a href='#benchmarks'>Benchmarks</a><a href='#runs'>Runs and "
                         "loops</a><a href='#sizes'>Headroom against size</a><a "
                         "href='#roofline'>Roofline</a><a href='#code'>Code</a></nav>\n");
}

static void append_count_cell(GString *out, guint count) {
    ub_append_number_cell(out, count, count > 0 ? ub_count_figure(count) : (UbFigure){"–"});
}

static void append_benchmark(GString *out, const GPtrArray *runs) {
    Tally tally = tally_runs(runs);
    ub_begin_entry(out);
    ub_append_element(out, "td class='benchmark'", "%s", benchmark_of(runs->pdata[0]));
    ub_append_number_cell(out, tally.least_headroom, ub_figure(tally.least_headroom, "×"));
    ub_append_number_cell(out, tally.most_headroom, ub_figure(tally.most_headroom, "×"));
    g_string_append(out, "<td>");
    append_outcomes(out, &tally, runs->len, false);
    g_string_append(out, "</td>");
    for (int verdict = UB_VERDICT_COUNT - 1; verdict >= 0; verdict--)
        append_count_cell(out, tally.verdicts[verdict]);
    append_count_cell(out, runs->len - tally.statuses[UB_STATUS_OK]);
    ub_end_entry(out);
}

static void append_benchmark_section(GString *out, const GPtrArray *benchmarks) {
    ub_begin_section(out, "benchmarks", "Benchmarks");
    g_string_append(out, "<p class='note'>The whole program’s headroom over each benchmark’s runs, "
                         "and how many of them have each verdict for their hottest loop.</p>\n");
    ub_begin_filtered(out, "benchmarks", BENCHMARKS_A_PAGE);
    ub_begin_table(out, "benchmarks");
    ub_append_heading(out, "Benchmark", UB_COLUMN_TEXT);
    ub_append_heading(out, "Least headroom", UB_COLUMN_NUMBER);
    ub_append_heading(out, "Most headroom", UB_COLUMN_NUMBER);
    ub_append_heading(out, "Runs", UB_COLUMN_FIXED);
    for (int verdict = UB_VERDICT_COUNT - 1; verdict >= 0; verdict--)
        ub_append_heading(out, ub_verdict_names[verdict], UB_COLUMN_NUMBER);
    ub_append_heading(out, "no result", UB_COLUMN_NUMBER);
    ub_end_headings(out);
    for (guint i = 0; i < benchmarks->len; i++)
        append_benchmark(out, benchmarks->pdata[i]);
    ub_end_table(out);
    g_string_append(out, "</div>\n</section>\n");
}

/* Only a benchmark's first marker has a label. `names` owns the tips' texts. */
static GArray *list_roofline_loops(const UbSweep *sweep, const GPtrArray *runs, GPtrArray *names) {
    GArray *entries = g_array_new(false, false, sizeof(UbRooflineLoop));
    g_autoptr(GHashTable) labelled = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < runs->len; i++) {
        char *benchmark = (char *)benchmark_of(runs->pdata[i]);
        g_autoptr(GPtrArray) loops = ub_shown_loops(runs->pdata[i]);
        g_autofree char *setting = ub_format_run_setting(sweep, runs->pdata[i]);
        for (guint j = 0; j < loops->len; j++) {
            const UbLoopResult *loop = loops->pdata[j];
            if (!ub_fits_roofline(loop))
                continue;
            char *name = g_strdup_printf("%s %s %s", benchmark, ub_loop_label(loop), setting);
            UbRooflineLoop entry = {loop, g_hash_table_add(labelled, benchmark) ? benchmark : NULL,
                                    g_strchomp(name)};
            g_ptr_array_add(names, name);
            g_array_append_val(entries, entry);
        }
    }
    return entries;
}

static void append_host_roofline(GString *out, const UbSweep *sweep, const GPtrArray *runs) {
    const UbSweepRun *first = runs->pdata[0];
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) loops = list_roofline_loops(sweep, runs, names);
    ub_begin_filtered(out, "loops", loops->len);
    ub_append_roofline(out, first->result->machine, loops);
    g_string_append(out, "</div>\n");
}

/* The ceilings are a machine's, so each host has a chart. */
static void append_roofline_section(GString *out, const UbSweep *sweep) {
    g_autoptr(GPtrArray) hosts = group_runs(sweep->runs, measured_host_of);
    ub_begin_section(out, "roofline", "Roofline");
    if (hosts->len == 0)
        g_string_append(out, "<p class='note'>No roofline: no run recorded its machine’s "
                             "bandwidths and peak rates.</p>\n");
    if (hosts->len == 1)
        append_host_roofline(out, sweep, hosts->pdata[0]);
    for (guint i = 0; hosts->len > 1 && i < hosts->len; i++) {
        const GPtrArray *runs = hosts->pdata[i];
        g_string_append_printf(out, "<details class='card'%s>", i == 0 ? " open=''" : "");
        ub_append_element(out, "summary", "On %s", measured_host_of(runs->pdata[0]));
        append_host_roofline(out, sweep, runs);
        g_string_append(out, "</details>\n");
    }
    g_string_append(out, "</section>\n");
}

char *ub_sweep_to_html(const UbSweep *sweep, const GPtrArray *charts) {
    g_autoptr(GPtrArray) benchmarks = group_runs(sweep->runs, benchmark_of);
    /* The code comes last, but the table links to it. */
    g_autoptr(GString) code = g_string_new(NULL);
    g_autoptr(GHashTable) anchors = ub_append_code_section(code, sweep);

    GString *out = ub_begin_page("sweep of", ub_text_or(sweep->name, "?"));
    append_summary(out, sweep, benchmarks->len);
    g_string_append(out, "</header>\n");
    append_benchmark_section(out, benchmarks);
    ub_append_run_section(out, sweep, anchors);
    ub_append_size_section(out, charts);
    append_roofline_section(out, sweep);
    g_string_append(out, code->str);
    return ub_end_page(out);
}
