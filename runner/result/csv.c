#include "runner/result/csv.h"

#include <math.h>

#include "runner/result/derived.h"
#include "runner/result/names.h"
#include "ubound/backports.h"

static const char *const run_columns[] = {"status",      "problem",  "host",
                                          "result_file", "log_file", NULL};
static const char *const result_columns[] = {"function",
                                             "loop",
                                             "source_file",
                                             "source_line",
                                             "time_share",
                                             "seconds",
                                             "bound_seconds",
                                             "gain_seconds",
                                             "headroom",
                                             "headroom_low",
                                             "headroom_high",
                                             "verdict",
                                             "borderline",
                                             "bound_method",
                                             "reason",
                                             "limit",
                                             "costliest_array",
                                             "advice",
                                             "program_seconds",
                                             "program_headroom",
                                             "program_headroom_low",
                                             "program_headroom_high",
                                             "entry_kind",
                                             "best_change",
                                             "best_speedup",
                                             NULL};

/* A suite of that format may have an axis with the name of a later one. */
enum { COLUMNS_OF_FORMAT_1 = 20 };

/* A spreadsheet takes these for formulas. Compiler flags start with a minus too, and scripts
 * compare them, so those stay as they are unless they could call or refer to something. */
static bool looks_like_formula(const char *text) {
    text += strspn(text, " \t\r\n");
    return *text == '-' ? strpbrk(text, "(|![") != NULL : *text && strchr("=+@", *text);
}

static void append_text(GString *out, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    g_autoptr(GString) cell = g_string_new(looks_like_formula(valid) ? "'" : "");
    g_string_append(cell, valid);
    /* Some locales split at semicolons or tabs, which would start a new cell. */
    const char *quote = strpbrk(valid, ",;\"\t\r\n") ? "\"" : "";
    ub_string_replace(cell, "\"", "\"\"", 0);
    g_string_append_printf(out, "%s%s%s,", quote, cell->str, quote);
}

static void append_number(GString *out, double number) {
    if (isfinite(number))
        g_string_append_printf(out, "%.6g", number);
    g_string_append_c(out, ',');
}

static void append_texts(GString *out, const char *const *texts, guint count) {
    for (guint i = 0; i < count; i++)
        append_text(out, texts[i]);
}

static void end_row(GString *out) {
    out->str[out->len - 1] = '\n';
}

static void append_diagnosis(GString *out, const UbDiagnosis *why) {
    const UbArrayResult *array = why && why->arrays->len ? why->arrays->pdata[0] : NULL;
    const UbAdvice *advice = why && why->advice->len ? why->advice->pdata[0] : NULL;
    append_text(out, why ? ub_limit_names[why->limit] : NULL);
    append_text(out, array ? ub_array_label(array) : NULL);
    append_text(out, advice ? advice->kind : NULL);
}

static void append_loop(GString *out, const UbLoopResult *loop) {
    const double numbers[] = {loop->line > 0 ? (double)loop->line : NAN,
                              loop->time_share,
                              loop->seconds,
                              loop->bound_seconds,
                              loop->gain_seconds,
                              loop->headroom.estimate,
                              loop->headroom.low,
                              loop->headroom.high};
    append_text(out, loop->function);
    append_text(out, loop->id);
    append_text(out, loop->file);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        append_number(out, numbers[i]);
    append_text(out, ub_verdict_names[loop->verdict]);
    append_text(out, loop->borderline ? "true" : "false");
    append_text(out, ub_method_names[loop->method]);
    g_autofree char *reason = ub_entry_reason(loop);
    append_text(out, reason);
    append_diagnosis(out, loop->diagnosis);
}

/* The result may be NULL. */
static void append_rows(GString *out, const char *first_cells, const UbResult *result) {
    enum { LAST_COLUMNS = 7, LOOP_COLUMNS = G_N_ELEMENTS(result_columns) - 1 - LAST_COLUMNS };
    guint loops = result ? result->loops->len : 0;
    for (guint i = 0; i < MAX(loops, 1); i++) {
        g_string_append(out, first_cells);
        const UbLoopResult *loop = loops > 0 ? result->loops->pdata[i] : NULL;
        if (loop)
            append_loop(out, loop);
        else
            append_texts(out, (const char *const[LOOP_COLUMNS]){0}, LOOP_COLUMNS);
        append_number(out, result ? result->programs[UB_ORIGINAL].cpu_seconds : NAN);
        append_number(out, result ? result->headroom.estimate : NAN);
        append_number(out, result ? result->headroom.low : NAN);
        append_number(out, result ? result->headroom.high : NAN);
        append_text(out, loop ? ub_kind_names[loop->kind] : NULL);
        const UbTriedChange *best = result ? ub_best_change(result) : NULL;
        append_text(out, best ? best->kind : NULL);
        append_number(out, best ? best->speedup.estimate : NAN);
        end_row(out);
    }
}

static void end_head(GString *out) {
    append_texts(out, result_columns, G_N_ELEMENTS(result_columns) - 1);
    end_row(out);
}

char *ub_result_to_csv(const UbResult *result) {
    GString *out = g_string_new(NULL);
    end_head(out);
    append_rows(out, "", result);
    return g_string_free(out, false);
}

void ub_append_csv_head(GString *out, const UbSweep *sweep) {
    append_text(out, "benchmark");
    append_texts(out, (const char *const *)sweep->axes->pdata, sweep->axes->len);
    append_texts(out, run_columns, G_N_ELEMENTS(run_columns) - 1);
    end_head(out);
}

void ub_append_csv_run(GString *out, const UbSweepRun *run) {
    const char *const facts[] = {ub_status_names[run->status], run->problem, run->host, run->file,
                                 run->log};
    g_autoptr(GString) first_cells = g_string_new(NULL);
    append_text(first_cells, run->benchmark);
    append_texts(first_cells, (const char *const *)run->values->pdata, run->values->len);
    append_texts(first_cells, facts, G_N_ELEMENTS(facts));
    append_rows(out, first_cells->str, run->result);
}

char *ub_sweep_to_csv(const UbSweep *sweep) {
    GString *out = g_string_new(NULL);
    ub_append_csv_head(out, sweep);
    for (guint i = 0; i < sweep->runs->len; i++)
        ub_append_csv_run(out, sweep->runs->pdata[i]);
    return g_string_free(out, false);
}

bool ub_is_csv_column(const char *name) {
    for (int i = 0; i < COLUMNS_OF_FORMAT_1; i++)
        if (g_str_equal(name, result_columns[i]))
            return true;
    return g_str_equal(name, "benchmark") || g_strv_contains(run_columns, name);
}
