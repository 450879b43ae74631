#include "runner/sweep/measuring.h"

#include "runner/result/csv.h"
#include "runner/result/json_fields.h"
#include "runner/result/result_reader.h"
#include "runner/sweep/building.h"
#include "runner/sweep/launcher.h"
#include "runner/sweep/load.h"
#include "runner/sweep/output.h"
#include "runner/sweep/store.h"
#include "runner/sweep/tree.h"
#include "ubound/backports.h"

#define RESULT ".result"
#define TRIALS ".trials"
#define OUTDATED ".outdated"
#define ENDING ".ending"
enum { LOGGED_OUTPUT_BYTES = 64 << 10, STATUS_OF_UBOUND_FAILURE = 125 };

/* Each of these may also take a third of the timeout at most. */
static const double seconds_of_repeats = 10, seconds_of_trials = 120, part_of_timeout = 1.0 / 3;

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static char *title_of(const void *task) {
    const UbPlannedRun *run = task;
    return ub_plan_title(run->build, run->point);
}

static json_t *marks_of(const UbSweepState *state, const void *run) {
    return ub_run_marks(state->hasher, state->plan->suite, run);
}

static bool sets_its_time(const UbRecipe *recipe) {
    for (char **option = recipe->options; *option; option++)
        if (g_regex_match_simple("^--(repeat|delay|duration)=", *option, G_REGEX_RAW, 0))
            return true;
    return false;
}

static GStrv trial_command_of(const UbSweepState *state, const UbPlannedRun *run,
                              const char *tree) {
    g_autofree char *trials = ub_run_path(state->folder, run, TRIALS);
    g_autofree char *budget = g_strdup_printf(
        "--budget=%g", MIN(seconds_of_trials, part_of_timeout * run->recipe->timeout));
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    ub_strv_builder_add_many(builder, state->self, "try", "--json", trials, budget, "--", NULL);
    ub_strv_builder_addv(builder, (const char **)run->recipe->command);
    g_auto(GStrv) words = ub_strv_builder_end(builder);
    return ub_place_words(words, tree);
}

static GStrv command_of(const UbSweepState *state, const UbPlannedRun *run, const char *tree) {
    g_autofree char *result = ub_run_path(state->folder, run, RESULT);
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    ub_strv_builder_add_many(builder, state->self, "run", "--json", result, NULL);
    ub_strv_builder_addv(builder, (const char **)run->recipe->options);
    g_autofree char *repeats = g_strdup_printf(
        "--repeat-for=%g", MIN(seconds_of_repeats, part_of_timeout * run->recipe->timeout));
    if (!sets_its_time(run->recipe))
        ub_strv_builder_add(builder, repeats);
    ub_strv_builder_add(builder, "--");
    ub_strv_builder_addv(builder, (const char **)run->recipe->command);
    g_auto(GStrv) words = ub_strv_builder_end(builder);
    return ub_place_words(words, tree);
}

static UbJob *job_of(const UbSweepState *state, const UbPlannedRun *run) {
    g_autofree char *build_folder = ub_build_path(state->folder, run->build, "");
    UbJob *job = ub_job_new();
    job->folder = ub_tree_path(build_folder, state->plan->suite, run->build);
    g_ptr_array_add(job->commands, command_of(state, run, job->folder));
    if (run->recipe->tries)
        g_ptr_array_add(job->commands, trial_command_of(state, run, job->folder));
    job->environment = ub_place_words(run->recipe->environment, job->folder);
    job->input = run->recipe->input ? ub_place_word(run->recipe->input, job->folder) : NULL;
    job->output = ub_run_path(state->folder, run, ".out");
    job->log = ub_run_path(state->folder, run, ".log");
    job->ending = ub_run_path(state->folder, run, ENDING);
    job->timeout = run->recipe->timeout;
    return job;
}

static void remove_files(const UbSweepState *state, const UbPlannedRun *run,
                         const char *const suffixes[]) {
    for (; *suffixes; suffixes++) {
        g_autofree char *path = ub_run_path(state->folder, run, *suffixes);
        remove(path);
    }
}

static bool measure(const UbSweepState *state, const void *run, GError **error) {
    remove_files(state, run, (const char *const[]){".out", ".log", RESULT, TRIALS, ENDING, NULL});
    g_autoptr(UbJob) job = job_of(state, run);
    if (state->launcher)
        return ub_launch_job(state, job, error);
    json_auto_t *facts = ub_job_run(job);
    return ub_write_json(job->ending, facts, error);
}

typedef struct {
    UbSweepRun *row;
    json_t *file;     /* the result, or else an empty object */
    bool is_accident; /* the launcher or ubound failed, not the benchmark */
} Outcome;

/* A failure under one limit may not be one under another. */
static json_t *limits_of(const UbRecipe *recipe) {
    return json_sprintf("%g %g", recipe->build_timeout, recipe->timeout);
}

static UbSweep *start_row(const UbPlan *plan, const UbPlannedRun *run) {
    UbSweep *sweep = ub_sweep_new(NULL);
    UbSweepRun *row = ub_sweep_add_run(sweep, run->build->benchmark->label);
    for (guint i = 0; i < plan->axes->len; i++)
        g_ptr_array_add(row->values, g_strdup(run->values->pdata[i]));
    row->file = ub_run_path("", run, ".json");
    return sweep;
}

static bool record(const UbSweepState *state, const UbPlannedRun *run, const Outcome *outcome,
                   json_t *inputs, GError **error) {
    const UbSweepRun *row = outcome->row;
    json_t *facts = ub_identify_run(state->plan, run);
    ub_set_integer(facts, "format", UB_SWEEP_FORMAT);
    ub_set_text(facts, "status", ub_status_names[row->status]);
    ub_set_text(facts, "problem", row->problem);
    ub_set_text(facts, "host", row->host);
    ub_set_text(facts, "log", row->log);
    json_object_set(facts, "inputs", inputs);
    json_object_set_new(facts, "limits",
                        outcome->is_accident ? json_null() : limits_of(run->recipe));
    json_object_set_new(outcome->file, "sweep", facts);

    g_autofree char *path = g_build_filename(state->folder, row->file, NULL);
    g_autofree char *table = g_build_filename(state->folder, "results.csv", NULL);
    g_autoptr(GString) rows = g_string_new(NULL);
    ub_append_csv_run(rows, row);
    if (!ub_write_json(path, outcome->file, error))
        return false;
    if (row->status == UB_STATUS_OK)
        remove_files(state, run, (const char *const[]){OUTDATED, NULL});
    /* The table is written anew at the end, and a failure that lasts is reported then. */
    ub_append_file(table, rows->str, rows->len, NULL);
    return true;
}

bool ub_record_failed_build(const UbSweepState *state, const UbPlannedRun *run, const json_t *stamp,
                            GError **error) {
    g_autoptr(UbSweep) owner = start_row(state->plan, run);
    json_auto_t *file = json_object();
    UbSweepRun *row = owner->runs->pdata[0];
    row->status = UB_STATUS_BUILD_FAILED;
    row->problem = g_strdup(text_of(stamp, "problem"));
    row->log = ub_build_path("", run->build, UB_BUILD_LOG);
    return record(state, run, &(Outcome){row, file, false}, json_object_get(stamp, "inputs"),
                  error);
}

/* NULL if all is well. */
static char *find_problem(const UbJob *job, const UbRecipe *recipe, const json_t *ending,
                          bool has_result) {
    if (!ending) {
        g_autofree char *said = ub_last_line(job->log, "");
        return g_strconcat("the launcher did not see the run through", said ? ": " : NULL, said,
                           NULL);
    }
    bool has_own_cause =
        !has_result && !json_object_get(ending, "timed_out") && !json_object_get(ending, "flooded");
    char *complaint = has_own_cause ? ub_last_line(job->log, "ubound: ") : NULL;
    if (complaint)
        return complaint;
    if (text_of(ending, "problem"))
        return g_strdup(text_of(ending, "problem"));
    if (!has_result)
        return g_strdup("ubound run left no result");
    if (recipe->pattern && !ub_output_matches(job->output, recipe->pattern))
        return g_strdup_printf("the output does not match '%s'", recipe->pattern);
    return NULL;
}

static bool complete_log(const UbJob *job, const char *problem, GError **error) {
    g_autoptr(GString) text = ub_read_end(job->output, LOGGED_OUTPUT_BYTES);
    if (text->len > 0)
        g_string_prepend(text, "\n# the end of its standard output\n");
    g_string_append_printf(text, "\n# %s\n", problem);
    return ub_append_file(job->log, text->str, text->len, error);
}

static void add_trials(const UbSweepState *state, const UbPlannedRun *run, json_t *file) {
    g_autofree char *path = ub_run_path(state->folder, run, TRIALS);
    json_auto_t *tried = json_load_file(path, 0, NULL);
    if (!tried || !file)
        return;
    json_object_set(file, "trials", json_object_get(tried, "trials"));
    json_object_set(file, "together", json_object_get(tried, "together"));
}

static bool judge_run(const UbSweepState *state, const void *task, json_t *inputs, char **problem,
                      GError **error) {
    const UbPlannedRun *run = task;
    g_autoptr(UbJob) job = job_of(state, run);
    g_autofree char *result_path = ub_run_path(state->folder, run, RESULT);
    json_auto_t *ending = json_load_file(job->ending, 0, NULL);
    json_auto_t *file = json_load_file(result_path, 0, NULL);
    add_trials(state, run, file);
    g_autoptr(UbResult) result = file ? ub_result_from_json(file, NULL) : NULL;
    remove_files(state, run, (const char *const[]){RESULT, TRIALS, ENDING, NULL});

    g_autoptr(UbSweep) owner = start_row(state->plan, run);
    UbSweepRun *row = owner->runs->pdata[0];
    row->log = ub_run_path("", run, ".log");
    row->host = g_strdup(text_of(ending, "host"));
    row->problem = find_problem(job, run->recipe, ending, result != NULL);
    if (!row->problem) {
        row->result = g_steal_pointer(&result);
        return record(state, run, &(Outcome){row, file, false}, inputs, error);
    }
    row->status = json_object_get(ending, "timed_out") ? UB_STATUS_TIMEOUT : UB_STATUS_FAILED;
    *problem = g_strdup(row->problem);
    json_int_t status = json_integer_value(json_object_get(ending, "exit_status"));
    json_auto_t *empty = json_object();
    const Outcome outcome = {row, result && row->status == UB_STATUS_TIMEOUT ? file : empty,
                             !ending || (!result && status == STATUS_OF_UBOUND_FAILURE)};
    row->result = outcome.file == file ? g_steal_pointer(&result) : NULL;
    return complete_log(job, row->problem, error) && record(state, run, &outcome, inputs, error);
}

const UbTaskKind ub_measuring = {"measuring", title_of, marks_of, measure, judge_run};

static bool is_ok(const json_t *facts) {
    return g_strcmp0(text_of(facts, "status"), ub_status_names[UB_STATUS_OK]) == 0;
}

UbRunStanding ub_standing_of(const UbSweepState *state, const UbPlannedRun *run) {
    g_autofree char *path = ub_run_path(state->folder, run, ".json");
    json_auto_t *file = json_load_file(path, 0, NULL);
    const json_t *facts = json_object_get(file, "sweep");
    if (!facts)
        return g_file_test(path, G_FILE_TEST_EXISTS) ? UB_RUN_DAMAGED : UB_RUN_NEW;
    if (g_strcmp0(text_of(facts, "fingerprint"), run->fingerprint) != 0)
        return UB_RUN_CHANGED;
    json_auto_t *marks = marks_of(state, run);
    json_auto_t *limits = limits_of(run->recipe);
    if (!ub_has_marks(marks, json_object_get(facts, "inputs")))
        return UB_RUN_INPUT_CHANGED;
    if (!is_ok(facts))
        return !state->retries && json_equal(limits, json_object_get(facts, "limits"))
                   ? UB_RUN_DONE
                   : UB_RUN_RETRIED;
    g_autoptr(UbResult) result = ub_result_from_json(file, NULL);
    return result ? UB_RUN_DONE : UB_RUN_DAMAGED;
}

void ub_set_aside(const UbSweepState *state, const UbPlannedRun *run) {
    g_autofree char *path = ub_run_path(state->folder, run, ".json");
    g_autofree char *kept = ub_run_path(state->folder, run, OUTDATED);
    json_auto_t *file = json_load_file(path, 0, NULL);
    if (!is_ok(json_object_get(file, "sweep")) || rename(path, kept) != 0)
        remove(path);
}
