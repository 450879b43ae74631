#include "runner/fit/fit.h"

#include <math.h>

#include "runner/fit/axes.h"
#include "runner/fit/target.h"
#include "ubound/backports.h"

typedef struct {
    UbFit *fit;
    const UbFitRequest *request;
    GPtrArray *targets; /* UbFitTarget */
    int benchmarks;     /* that were asked for */
} Job;

static void free_loop(void *record) {
    UbLoopFit *loop = record;
    ub_model_free(loop->model);
    g_free(loop->setting);
    g_ptr_array_unref(loop->predictions);
    g_free(loop);
}

void ub_fit_free(UbFit *fit) {
    if (!fit)
        return;
    g_ptr_array_unref(fit->loops);
    g_ptr_array_unref(fit->warnings);
    ub_formula_free(fit->formula);
    g_free(fit);
}

static bool matches(const char *const *patterns, const char *name) {
    for (const char *const *pattern = patterns; name && pattern && *pattern; pattern++) {
        g_autofree char *valid_pattern = g_utf8_make_valid(*pattern, -1);
        g_autofree char *valid_name = g_utf8_make_valid(name, -1);
        if (g_pattern_match_simple(valid_pattern, valid_name))
            return true;
    }
    return !patterns;
}

static const char *benchmark_of(const GPtrArray *runs) {
    return ((UbSweepRun *)runs->pdata[0])->benchmark;
}

G_GNUC_PRINTF(3, 4) static void warn(UbFit *fit, const GPtrArray *runs, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(fit->warnings, g_strconcat(benchmark_of(runs), ": ", text, NULL));
}

static bool is_predicted(const Job *job, guint axis) {
    for (guint i = 0; i < job->targets->len; i++)
        if (((UbFitTarget *)job->targets->pdata[i])->values->pdata[axis])
            return true;
    return false;
}

static bool has_two_numbers(const GPtrArray *runs, guint axis) {
    g_autoptr(GPtrArray) numeric = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++)
        if (!isnan(ub_axis_number(((UbSweepRun *)runs->pdata[i])->values->pdata[axis])))
            g_ptr_array_add(numeric, runs->pdata[i]);
    return ub_axis_varies(numeric, axis);
}

/* The formula's axes; failing those, the ones to predict; failing those, all that are numeric. */
static GArray *choose_variables(const Job *job, const GPtrArray *runs) {
    const UbFit *fit = job->fit;
    GArray *variables = g_array_new(false, false, sizeof(guint));
    for (guint axis = 0; fit->formula && axis < fit->sweep->axes->len; axis++)
        if (ub_formula_uses(fit->formula, axis))
            g_array_append_val(variables, axis);
    for (int pass = 0; pass < 2 && variables->len == 0; pass++)
        for (guint axis = 0; axis < fit->sweep->axes->len; axis++)
            if (pass ? ub_axis_varies(runs, axis)
                     : is_predicted(job, axis) && has_two_numbers(runs, axis))
                g_array_append_val(variables, axis);
    return variables;
}

static void keep_numeric(UbFit *fit, GPtrArray *kept, const GPtrArray *runs, guint axis) {
    const char *name = fit->sweep->axes->pdata[axis], *example = NULL;
    guint before = kept->len;
    for (guint i = kept->len; i-- > 0;) {
        const char *value = ((UbSweepRun *)kept->pdata[i])->values->pdata[axis];
        if (isnan(ub_axis_number(value))) {
            example = value;
            g_ptr_array_remove_index(kept, i);
        }
    }
    if (example)
        warn(fit, runs, "axis '%s' is no number in %u of its runs, as in '%s'", name,
             before - kept->len, example);
    else if (kept->len < before)
        warn(fit, runs, "it has no axis '%s'", name);
}

static void warn_of_runs(UbFit *fit, const GPtrArray *runs) {
    const UbSweepRun *failed = NULL;
    const char *host = NULL, *other_host = NULL;
    guint failures = 0;
    for (guint i = 0; i < runs->len; i++) {
        const UbSweepRun *run = runs->pdata[i];
        failed = failed || ub_whole_result(run) ? failed : run;
        failures += !ub_whole_result(run);
        host = host || !ub_whole_result(run) ? host : run->host;
        if (ub_whole_result(run) && run->host && !g_str_equal(host, run->host))
            other_host = run->host;
    }
    if (failed)
        warn(fit, runs, "%u of its %u runs gave no result, such as: %s", failures, runs->len,
             failed->problem ? failed->problem : ub_status_names[failed->status]);
    if (other_host)
        warn(fit, runs, "it ran on several hosts, such as %s and %s, which are taken to be alike",
             host, other_host);
}

static void add_loop(UbFit *fit, UbTrack *track) {
    UbLoopFit *loop = g_new(UbLoopFit, 1);
    *loop = (UbLoopFit){ub_model_new(track, fit->formula, fit->sweep->axes),
                        ub_describe_setting(fit->sweep, track->run, track->variables),
                        g_ptr_array_new_with_free_func((GDestroyNotify)ub_prediction_free)};
    g_ptr_array_add(fit->loops, loop);
}

static void fit_benchmark(const Job *job, GPtrArray *runs) {
    UbFit *fit = job->fit;
    g_autoptr(GArray) variables = choose_variables(job, runs);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    if (variables->len == 0) {
        warn(fit, runs, "it has no axis with two or more values that are all numbers");
        return;
    }
    ub_ptr_array_extend(kept, runs);
    for (guint i = 0; i < variables->len; i++)
        keep_numeric(fit, kept, runs, g_array_index(variables, guint, i));
    guint warnings = fit->warnings->len;
    warn_of_runs(fit, kept);
    g_autoptr(GPtrArray) tracks = ub_find_tracks(kept, variables);
    if (tracks->len == 0 && kept->len > 0 && warnings == fit->warnings->len)
        warn(fit, runs, "it has no hot loop; its runs may be too short");
    for (guint i = 0; i < tracks->len; i++) {
        const UbLoopResult *loop = ((UbTrack *)tracks->pdata[i])->loop;
        if (matches(job->request->functions, loop->function) ||
            matches(job->request->functions, loop->source_function))
            add_loop(fit, g_steal_pointer(&tracks->pdata[i]));
    }
}

static bool check_something_fitted(const Job *job, GError **error) {
    const UbFit *fit = job->fit;
    for (guint i = 0; i < fit->loops->len; i++)
        if (!((UbLoopFit *)fit->loops->pdata[i])->model->problem)
            return true;
    if (fit->loops->len > 0) {
        const UbModel *model = ((UbLoopFit *)fit->loops->pdata[0])->model;
        return ub_fail(error, UB_ERROR_INPUT, "no loop can be fitted: %s, %s: %s",
                       model->track->run->benchmark, ub_track_name(model->track), model->problem);
    }
    if (fit->sweep->runs->len == 0)
        return ub_fail(error, UB_ERROR_INPUT, "there is no run to fit: %s",
                       fit->sweep->warnings->len ? (char *)fit->sweep->warnings->pdata[0]
                                                 : "the sweep is empty");
    if (job->benchmarks == 0)
        return ub_fail(error, UB_ERROR_INPUT, "no benchmark matches '%s'",
                       job->request->benchmarks[0]);
    if (fit->warnings->len >= (guint)job->benchmarks && !job->request->functions)
        return ub_fail(error, UB_ERROR_INPUT, "no loop can be fitted: %s",
                       (char *)fit->warnings->pdata[0]);
    return ub_fail(error, UB_ERROR_INPUT, "no hot loop is in a function that matches '%s'",
                   job->request->functions[0]);
}

static bool predict_all(const UbFit *fit, const UbFitTarget *target, GError **error) {
    const GPtrArray *axes = fit->sweep->axes;
    g_autofree double *at = g_new0(double, axes->len);
    bool applies = false;
    for (guint i = 0; i < fit->loops->len; i++) {
        UbLoopFit *loop = fit->loops->pdata[i];
        if (!ub_fit_target_applies(target, loop->model->track))
            continue;
        if (!ub_fit_target_place(target, loop->model->track, axes, at, error))
            return false;
        g_ptr_array_add(loop->predictions, ub_predict(loop->model, axes, target->text, at));
        applies = true;
    }
    return applies || ub_fail(error, UB_ERROR_INPUT,
                              "no run has these values on the axes that the formula does not use; "
                              "to predict along such an axis, put it into --formula");
}

static bool blame_point(const char *point, GError **error) {
    g_prefix_error(error, "--predict %s: ", point);
    return false;
}

static bool parse_request(Job *job, GError **error) {
    const UbFitRequest *request = job->request;
    const GPtrArray *axes = job->fit->sweep->axes;
    for (const char *const *point = request->points; point && *point; point++) {
        UbFitTarget *target = ub_fit_target_parse(*point, axes, error);
        if (!target)
            return blame_point(*point, error);
        g_ptr_array_add(job->targets, target);
    }
    job->fit->formula = request->formula ? ub_formula_parse(request->formula, axes, error) : NULL;
    return job->fit->formula || !request->formula;
}

static bool do_job(Job *job, GError **error) {
    if (!parse_request(job, error))
        return false;
    g_autoptr(GPtrArray) benchmarks = ub_group_runs(job->fit->sweep->runs, NULL);
    for (guint i = 0; i < benchmarks->len; i++)
        if (matches(job->request->benchmarks, benchmark_of(benchmarks->pdata[i]))) {
            job->benchmarks++;
            fit_benchmark(job, benchmarks->pdata[i]);
        }
    if (!check_something_fitted(job, error))
        return false;
    for (guint i = 0; i < job->targets->len; i++)
        if (!predict_all(job->fit, job->targets->pdata[i], error))
            return blame_point(job->request->points[i], error);
    for (guint i = 0; i < job->fit->sweep->warnings->len; i++)
        g_ptr_array_add(job->fit->warnings, g_strdup(job->fit->sweep->warnings->pdata[i]));
    return true;
}

UbFit *ub_fit_sweep(const UbSweep *sweep, const UbFitRequest *request, GError **error) {
    g_autoptr(UbFit) fit = g_new(UbFit, 1);
    *fit = (UbFit){sweep, NULL, g_ptr_array_new_with_free_func(free_loop),
                   g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GPtrArray) targets =
        g_ptr_array_new_with_free_func((GDestroyNotify)ub_fit_target_free);
    return do_job(&(Job){fit, request, targets, 0}, error) ? g_steal_pointer(&fit) : NULL;
}
