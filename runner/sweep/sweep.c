#include "runner/sweep/sweep.h"

#include "runner/machine/machine.h"
#include "runner/report/terminal.h"
#include "runner/result/csv.h"
#include "runner/result/output.h"
#include "runner/sweep/building.h"
#include "runner/sweep/dry_run.h"
#include "runner/sweep/launcher.h"
#include "runner/sweep/load.h"
#include "runner/sweep/measuring.h"
#include "runner/sweep/store.h"

/* Says why any are redone. */
static GPtrArray *find_missing_runs(const UbSweepState *state) {
    static const char *const reasons[UB_RUN_STANDINGS] = {
        [UB_RUN_CHANGED] = "a command or a source has changed",
        [UB_RUN_INPUT_CHANGED] = "a tool, a library or an input file has changed",
        [UB_RUN_RETRIED] = "the last try failed",
        [UB_RUN_DAMAGED] = "the result file is damaged"};
    guint counts[UB_RUN_STANDINGS] = {0};
    GPtrArray *missing = g_ptr_array_new();
    for (guint i = 0; i < state->plan->runs->len; i++) {
        UbPlannedRun *run = state->plan->runs->pdata[i];
        UbRunStanding standing = state->folder ? ub_standing_of(state, run) : UB_RUN_NEW;
        counts[standing]++;
        if (standing != UB_RUN_DONE)
            g_ptr_array_add(missing, run);
    }
    for (int i = 0; i < UB_RUN_STANDINGS; i++)
        if (reasons[i] && counts[i] > 0)
            fprintf(stderr, "%u run%s to redo: %s\n", counts[i], counts[i] == 1 ? "" : "s",
                    reasons[i]);
    return missing;
}

static GPtrArray *find_missing_builds(const UbSweepState *state, const GPtrArray *runs) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *missing = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++) {
        UbPlannedBuild *build = ((const UbPlannedRun *)runs->pdata[i])->build;
        if (g_hash_table_add(seen, build) && (!state->folder || !ub_is_built(state, build)))
            g_ptr_array_add(missing, build);
    }
    return missing;
}

static void print_warnings(const GPtrArray *warnings, guint first) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = first; i < warnings->len; i++)
        ub_append_wrapped(text, "warning: ", warnings->pdata[i]);
    fputs(text->str, stderr);
}

/* No file may pass for the result of commands or sources that have changed. */
static bool drop_outdated(const UbSweepState *state, const GPtrArray *runs, GError **error) {
    for (guint i = 0; i < runs->len; i++)
        ub_set_aside(state, runs->pdata[i]);
    if (!ub_store_write_manifest(state->folder, state->plan, error))
        return false;
    g_autofree char *page = g_build_filename(state->folder, "index.html", NULL);
    remove(page);
    g_autoptr(UbSweep) kept = ub_sweep_load(state->folder, error);
    if (!kept)
        return false;
    g_autofree char *path = g_build_filename(state->folder, "results.csv", NULL);
    g_autofree char *table = ub_sweep_to_csv(kept);
    /* The table is written anew at the end, and a failure that lasts is reported then. */
    ub_write_output(path, table, strlen(table), NULL);
    return true;
}

static bool build(UbSweepState *state, const GPtrArray *runs, int at_once, GError **error) {
    g_autoptr(GPtrArray) builds = find_missing_builds(state, runs);
    if (!ub_run_tasks(state, &ub_building, builds, at_once, error))
        return false;
    guint known = state->plan->warnings->len;
    ub_warn_of_left_out(state);
    ub_warn_of_same_binaries(state);
    if (runs->len > 0)
        print_warnings(state->plan->warnings, known);
    return ub_store_write_manifest(state->folder, state->plan, error);
}

static bool calibrate(UbSweepState *state, GError **error) {
    UbMachine machine;
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    if (state->launcher || !ub_machine_cached(&machine))
        g_ptr_array_add(tasks, state);
    return ub_run_tasks(state, &ub_calibrating, tasks, 1, error);
}

static bool measure(UbSweepState *state, const GPtrArray *runs, int at_once, GError **error) {
    g_autoptr(GPtrArray) built = g_ptr_array_new();
    for (guint i = 0; i < runs->len && !state->stop_signal; i++) {
        UbPlannedRun *run = runs->pdata[i];
        json_auto_t *stamp = ub_read_build_stamp(state, run->build);
        if (!json_object_get(stamp, "problem"))
            g_ptr_array_add(built, run);
        else if (!ub_record_failed_build(state, run, stamp, error))
            return false;
    }
    return built->len == 0 ||
           (calibrate(state, error) && ub_run_tasks(state, &ub_measuring, built, at_once, error));
}

UbSweep *ub_sweep_run(UbPlan *plan, const UbSweepOptions *options, int *stop_signal,
                      GError **error) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self || !ub_store_check(options->folder, plan, error) ||
        !ub_store_lock(options->folder, error))
        return NULL;
    g_autofree char *folder = realpath(options->folder, NULL);
    g_autoptr(UbHasher) hasher = ub_hasher_new();
    UbSweepState state = {plan, hasher, folder, self, options->launcher, options->retries, 0};
    ub_take_fingerprints(hasher, plan);
    g_autoptr(GPtrArray) runs = find_missing_runs(&state);
    if (runs->len < plan->runs->len)
        fprintf(stderr, "%u of %u runs are done already\n", plan->runs->len - runs->len,
                plan->runs->len);
    if (runs->len > 0)
        print_warnings(plan->warnings, 0);
    if (!drop_outdated(&state, runs, error) || !build(&state, runs, options->build_jobs, error) ||
        !measure(&state, runs, options->jobs, error))
        return NULL;
    *stop_signal = state.stop_signal;
    return ub_sweep_load(folder, error);
}

bool ub_sweep_dry_run(UbPlan *plan, const UbSweepOptions *options, FILE *stream, GError **error) {
    if (options->folder && !ub_store_check(options->folder, plan, error))
        return false;
    g_autoptr(UbHasher) hasher = ub_hasher_new();
    const UbSweepState state = {plan, hasher, options->folder, .retries = options->retries};
    ub_take_fingerprints(hasher, plan);
    g_autoptr(GPtrArray) runs = find_missing_runs(&state);
    g_autoptr(GPtrArray) builds = find_missing_builds(&state, runs);
    print_warnings(plan->warnings, 0);
    ub_print_dry_run(plan, builds, runs, stream);
    return true;
}
