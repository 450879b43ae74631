#include <math.h>

#include "runner/fit/show.h"
#include "runner/report/loop_table.h"
#include "runner/report/terminal.h"
#include "runner/report/why_text.h"
#include "runner/result/names.h"

enum { PERCENT = 100 };

G_GNUC_PRINTF(3, 4) static void say(GString *out, const char *lead, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ub_append_wrapped(out, lead, text);
}

static void append_title(GString *out, const UbLoopFit *loop) {
    const UbTrack *track = loop->model->track;
    g_autoptr(GString) title = g_string_new(track->run->benchmark);
    if (*loop->setting)
        g_string_append_printf(title, " (%s)", loop->setting);
    g_string_append_printf(title, ": %s%s", track->is_whole_function ? "the loops of " : "",
                           ub_track_name(track));
    if (track->loop->file && track->loop->line) {
        g_autofree char *file = g_path_get_basename(track->loop->file);
        g_string_append_printf(title, "  %s:%d", file, track->loop->line);
    }
    ub_append_wrapped(out, "", title->str);
}

static char *describe_errors(const UbModel *model) {
    GString *text = g_string_new(NULL);
    for (int i = 0; i < UB_SERIES_COUNT; i++)
        if (!isnan(model->series[i].error))
            g_string_append_printf(text, "%s%.0f%% for the %s",
                                   text->len ? " and " : " The error on held-out points is ",
                                   model->series[i].error * PERCENT, ub_series_names[i]);
    return g_string_free(text->len ? g_string_append_c(text, '.') : text, false);
}

static void append_quality(GString *out, const UbFit *fit, const UbModel *model) {
    static const char *const judgements[UB_FIT_QUALITY_COUNT] = {
        [UB_FIT_UNTESTED] = "has no point left over to test it",
        [UB_FIT_GOOD] = "fits",
        [UB_FIT_SCATTERED] = "fits loosely: the times scatter around it",
        [UB_FIT_WRONG] = "does not fit",
    };
    g_autofree char *errors = describe_errors(model);
    const UbFormula *better = ub_model_better_formula(model);
    say(out, "  ", "%s%s %s.%s", fit->formula ? "" : "Suggested: ", ub_formula_text(model->formula),
        judgements[model->quality], errors);
    if (better)
        say(out, "  ", "Try --formula '%s', which misses the work by %.0f%% in place of %.0f%%.",
            ub_formula_text(better), model->shape.suggestion_error * PERCENT,
            model->shape.error * PERCENT);
}

static char *describe_size(const UbFit *fit, const UbModel *model, double size) {
    if (model->growth.size_axis == UB_SIZE_IN_BYTES)
        return ub_format_bytes(size);
    return g_strdup_printf("%s=%.*g", (char *)fit->sweep->axes->pdata[model->growth.size_axis],
                           size < 100 ? 3 : 12, size < 100 ? size : round(size));
}

static void append_constants(GString *out, const UbModel *model, const UbRange *range,
                             const char *series) {
    for (int i = 0; range->points && i < ub_formula_constant_count(model->formula); i++) {
        UbInterval constant = range->constants[i];
        g_autofree char *lead = g_strdup_printf("    %-10s", i ? "" : series);
        g_autofree char *interval =
            isfinite(constant.low) ? g_strdup_printf("(%.3g to %.3g)", constant.low, constant.high)
                                   : g_strdup("");
        const char *note = ub_has_constant(range->solution.varied, i) ? ""
                           : constant.estimate == 0                   ? "not needed"
                           : range->is_scaled                         ? "from the work at all sizes"
                                                                      : "not determined";
        g_autofree char *line =
            g_strdup_printf("%s = %-11.4g %s%s%s", ub_formula_constant_name(model->formula, i),
                            constant.estimate, interval, *interval ? " " : "", note);
        ub_append_wrapped(out, lead, g_strchomp(line));
    }
}

static void append_range(GString *out, const UbFit *fit, const UbModel *model, guint index) {
    const UbRange *range = ub_series_range(&model->series[UB_MEASURE_ORIGINAL], index);
    if (range->points == 0)
        return;
    g_autofree char *from = describe_size(fit, model, range->from);
    g_autofree char *to = describe_size(fit, model, range->to);
    bool is_span = range->from < range->to;
    say(out, "  ", "%s%s%s, %d point%s", from, is_span ? " to " : "", is_span ? to : "",
        range->points, range->points > 1 ? "s" : "");
    for (int i = 0; i < UB_SERIES_COUNT; i++)
        append_constants(out, model, ub_series_range(&model->series[i], index), ub_series_names[i]);
}

static void append_boundary(GString *out, const UbFit *fit, const UbModel *model, guint index) {
    const UbBoundary *boundary = ub_model_boundary(model, index);
    g_autofree char *size = describe_size(fit, model, boundary->size);
    g_autoptr(GString) text = g_string_new(NULL);
    double bytes = ub_bytes_at_size(&model->growth, boundary->size);
    g_string_printf(text, "Change near %s", size);
    if (bytes > 0 && model->growth.size_axis != UB_SIZE_IN_BYTES) {
        g_autofree char *data = ub_format_bytes(bytes);
        g_string_append_printf(text, " (%s)", data);
    }
    if (!isnan(boundary->factor))
        g_string_append_printf(text, ": the same work costs %.2fx", boundary->factor);
    if (boundary->cache != UB_LEVEL_MEMORY) {
        g_autofree char *cache = ub_format_bytes(ub_cache_bytes(&model->growth, boundary->cache));
        g_string_append_printf(text, ", as the data leaves %s (%s)", ub_cache_name(boundary->cache),
                               cache);
    }
    ub_append_wrapped(out, "  ", text->str);
}

static char *format_headroom(double headroom) {
    return isnan(headroom) ? g_strdup("?") : g_strdup_printf("%.2f", headroom);
}

static void append_interval(GString *text, UbInterval interval, char *(*format)(double)) {
    g_autofree char *estimate = format(interval.estimate);
    g_autofree char *low = format(interval.low), *high = format(interval.high);
    g_string_append(text, estimate);
    if (!isnan(interval.low) || !isnan(interval.high))
        g_string_append_printf(text, " (%s to %s)", low, high);
}

static void append_prediction(GString *out, const UbPrediction *prediction) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "At %s: ", prediction->point);
    append_interval(text, prediction->seconds[UB_MEASURE_ORIGINAL], ub_format_seconds);
    if (!prediction->reason)
        append_interval(g_string_append(text, ", headroom "), prediction->headroom,
                        format_headroom);
    say(out, "  ", "%s, verdict %s%s", text->str, ub_verdict_names[prediction->verdict],
        prediction->borderline ? " (borderline)" : "");
    if (prediction->reason)
        ub_append_wrapped(out, "    because ", prediction->reason);
    for (guint i = 0; i < prediction->caveats->len; i++)
        if (g_strcmp0(prediction->caveats->pdata[i], prediction->reason) != 0)
            ub_append_wrapped(out, "    but ", prediction->caveats->pdata[i]);
}

static void append_gaps(GString *out, const UbModel *model) {
    const UbTrack *track = model->track;
    int points = (int)track->points->len, unjudged = 0;
    int unsampled = track->runs - track->failed_runs - points;
    const char *reason = NULL;
    for (int i = 0; i < points; i++)
        if (ub_track_point(track, i)->verdict == UB_VERDICT_UNKNOWN) {
            unjudged++;
            reason = ub_track_point(track, i)->reason;
        }
    if (unsampled > 0)
        say(out, "  ", "Left out: %d of %d runs, with almost no samples in the loop", unsampled,
            track->runs);
    if (unjudged > 0)
        say(out, "  ", "No bound at %d of %d points%s%s", unjudged, points, reason ? ": " : "",
            reason ? reason : "");
}

static void append_loop(GString *out, const UbFit *fit, const UbLoopFit *loop) {
    const UbModel *model = loop->model;
    append_title(out, loop);
    if (model->problem) {
        ub_append_wrapped(out, "  No fit: ", model->problem);
        return;
    }
    append_quality(out, fit, model);
    for (guint i = 0; i < loop->predictions->len; i++)
        append_prediction(out, loop->predictions->pdata[i]);
    for (guint i = 0; i <= model->boundaries->len; i++) {
        if (i > 0)
            append_boundary(out, fit, model, i - 1);
        append_range(out, fit, model, i);
    }
    append_gaps(out, model);
}

char *ub_fit_to_text(const UbFit *fit) {
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < fit->loops->len; i++)
        append_loop(i ? g_string_append_c(out, '\n') : out, fit, fit->loops->pdata[i]);
    for (guint i = 0; i < fit->warnings->len; i++)
        ub_append_wrapped(i ? out : g_string_append_c(out, '\n'),
                          "Warning: ", fit->warnings->pdata[i]);
    return g_string_free(out, false);
}
