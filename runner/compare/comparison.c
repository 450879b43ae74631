#include "runner/compare/comparison.h"

#include "runner/account/missing_files.h"
#include "runner/compare/entry_times.h"
#include "runner/compare/paired_runs.h"
#include "runner/compare/witness.h"
#include "runner/judge/judge.h"
#include "runner/trace/clock.h"
#include "runner/trace/counters.h"
#include "runner/trace/host.h"
#include "ubound/backports.h"

struct UbComparison {
    UbResult *result;
    UbProgram programs[UB_SIDE_COUNT];
    UbCodeMap *maps[UB_SIDE_COUNT];
    UbProfile *profiles[UB_SIDE_COUNT]; /* of the last runs */
    UbTwinIndex *twins;
    UbDistances *distances;    /* NULL where a replay checks the twins */
    UbEntryTimes *entry_times; /* made after the first round, which shows what libraries are used */
    const char *const *source_map;
    double timeout;
};

/* The binaries are files, never looked up on PATH. */
static char **build_command(const char *path, const char *const *arguments) {
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    g_autofree char *program = g_strconcat(strchr(path, '/') ? "" : "./", path, NULL);
    ub_strv_builder_add(builder, program);
    ub_strv_builder_addv(builder, (const char **)arguments);
    return ub_strv_builder_end(builder);
}

static const char *name_of(const UbComparison *comparison, UbSide side) {
    return comparison->programs[side].argv[0];
}

typedef struct {
    bool has_twins, replaces;
} Patching;

/* Of the side's executable, and of the libraries that it has been seen to use. */
static Patching patching_of(const UbComparison *comparison, UbSide side) {
    Patching patching = {0};
    const GPtrArray *images = ub_code_map_images(comparison->maps[side]);
    for (guint i = 0; i < images->len; i++) {
        const GPtrArray *twins = ub_twin_index_list(comparison->twins, images->pdata[i]);
        patching.has_twins |= twins->len > 0;
        for (guint t = 0; t < twins->len; t++)
            patching.replaces |= ((const UbLinkedTwin *)twins->pdata[t])->symbol.replaces;
    }
    return patching;
}

static bool check_original_is_plain(const UbComparison *comparison, GError **error) {
    if (!patching_of(comparison, UB_ORIGINAL).has_twins)
        return true;
    if (patching_of(comparison, UB_PATCHED).has_twins)
        return ub_fail(error, UB_ERROR_INPUT,
                       "%s holds twins too; the first binary must be built without 'ubound patch'",
                       name_of(comparison, UB_ORIGINAL));
    return ub_fail(error, UB_ERROR_INPUT, "%s holds the twins and %s has none; swap the two",
                   name_of(comparison, UB_ORIGINAL), name_of(comparison, UB_PATCHED));
}

static bool check_twins(const UbComparison *comparison, GError **error) {
    return check_original_is_plain(comparison, error) &&
           (patching_of(comparison, UB_PATCHED).has_twins ||
            ub_fail(error, UB_ERROR_INPUT,
                    "%s has no twins: it is stripped, or was not built from the output of "
                    "'ubound patch'",
                    name_of(comparison, UB_PATCHED)));
}

UbComparison *ub_comparison_new(const UbComparisonSetup *setup, GError **error) {
    g_autoptr(UbComparison) comparison = g_new0(UbComparison, 1);
    comparison->result = ub_result_new();
    comparison->twins = ub_twin_index_new();
    comparison->distances = UB_HAS_RUN ? NULL : ub_distances_new();
    comparison->source_map = setup->source_map;
    comparison->timeout = setup->timeout;
    for (int side = 0; side < UB_SIDE_COUNT; side++) {
        char **command = build_command(setup->paths[side], setup->arguments);
        comparison->result->programs[side].command = command;
        comparison->programs[side] = (UbProgram){.argv = (const char *const *)command,
                                                 .input = setup->input,
                                                 .discards_output = true,
                                                 .is_pinned = true,
                                                 .core = setup->core};
        comparison->maps[side] = ub_code_map_new(setup->source_map);
        if (!ub_code_map_open(comparison->maps[side], setup->paths[side], error))
            return NULL;
    }
    return check_original_is_plain(comparison, error) ? g_steal_pointer(&comparison) : NULL;
}

void ub_comparison_free(UbComparison *comparison) {
    if (!comparison)
        return;
    ub_entry_times_free(comparison->entry_times);
    ub_distances_free(comparison->distances);
    ub_twin_index_free(comparison->twins);
    for (int side = 0; side < UB_SIDE_COUNT; side++) {
        ub_profile_free(comparison->profiles[side]);
        ub_code_map_free(comparison->maps[side]);
    }
    ub_result_free(comparison->result);
    g_free(comparison);
}

UbResult *ub_comparison_result(const UbComparison *comparison) {
    return comparison->result;
}

static UbProfile *run_side(const UbComparison *comparison, UbSide side, GError **error) {
    g_autoptr(GError) problem = NULL;
    UbProfile *profile = ub_profile_run(
        &comparison->programs[side], comparison->timeout, comparison->maps[side], comparison->twins,
        side == UB_ORIGINAL ? comparison->distances : NULL, &problem);
    if (profile)
        return profile;
    bool may_be_misled = problem->code == UB_ERROR_FAILED && patching_of(comparison, side).replaces;
    ub_fail(error, (UbErrorCode)problem->code, "%s%s", problem->message,
            may_be_misled ? "; --replace makes its results wrong, so try the default patch" : "");
    return NULL;
}

static bool start_entry_times(UbComparison *comparison, GError **error) {
    if (!check_twins(comparison, error))
        return false;
    if (patching_of(comparison, UB_PATCHED).replaces)
        ub_result_warn(comparison->result,
                       "%s was patched with --replace, so its results are wrong and the two "
                       "binaries may not have done the same work",
                       name_of(comparison, UB_PATCHED));
    comparison->entry_times =
        ub_entry_times_new(comparison->result, comparison->maps, comparison->twins, error);
    return comparison->entry_times != NULL;
}

static void update_mean(double *mean, double value, int count) {
    *mean = count == 1 ? value : *mean + (value - *mean) / count;
}

static void add_run(UbProgramResult *program, const UbProfile *profile, int runs) {
    ub_note_repeat(&program->run_seconds, profile->cpu_seconds);
    update_mean(&program->cpu_seconds, profile->cpu_seconds, runs);
    update_mean(&program->wall_seconds, profile->wall_seconds, runs);
    for (int counter = 0; counter < UB_COUNTER_COUNT; counter++)
        update_mean(&program->counts[counter], profile->counts[counter], runs);
}

static void add_round(UbResult *result, const UbProfile *original, const UbProfile *patched) {
    if (!result->host)
        result->host = g_strdup(g_get_host_name());
    result->runs++;
    add_run(&result->programs[UB_ORIGINAL], original, result->runs);
    add_run(&result->programs[UB_PATCHED], patched, result->runs);
    update_mean(&result->kernel_seconds, original->kernel_seconds, result->runs);
    result->samples += (int)original->samples->len;
    result->threads = MAX(result->threads, original->threads);
    if (!result->no_counters_reason)
        result->no_counters_reason = g_strdup(original->no_counters_reason);
}

static bool take_run(void *context, int side, GError **error) {
    UbComparison *comparison = context;
    ub_profile_free(comparison->profiles[side]);
    comparison->profiles[side] = run_side(comparison, (UbSide)side, error);
    return comparison->profiles[side] != NULL;
}

static bool take_pair(void *context, bool *is_settled, GError **error) {
    UbComparison *comparison = context;
    if (!comparison->entry_times && !start_entry_times(comparison, error))
        return false;
    const UbProfile *original = comparison->profiles[UB_ORIGINAL],
                    *patched = comparison->profiles[UB_PATCHED];
    add_round(comparison->result, original, patched);
    ub_entry_times_add_round(comparison->entry_times, original, patched);
    if (comparison->result->runs == 1)
        ub_warn_of_missing_files(ub_code_map_images(comparison->maps[UB_ORIGINAL]),
                                 comparison->result);
    ub_judge(comparison->result);
    *is_settled = ub_is_settled(comparison->result);
    return true;
}

static bool check_by_distances(const UbComparison *comparison) {
    for (guint i = 0; i < comparison->result->loops->len; i++) {
        UbLoopResult *entry = comparison->result->loops->pdata[i];
        const UbLoopPlace *place =
            g_hash_table_lookup(ub_entry_places(comparison->entry_times), entry);
        if (entry->verdict > UB_VERDICT_CPU &&
            !(place && ub_are_distances_far(comparison->distances, *place)))
            ub_set_reason(entry, UB_REASON_MAY_DEPEND, NULL);
    }
    ub_judge(comparison->result);
    return true;
}

bool ub_comparison_run(UbComparison *comparison, double budget,
                       void (*show_progress)(const char *line), GError **error) {
    static const double budgets_with_check = 1.5;
    int64_t start = g_get_monotonic_time();
    if (!ub_run_in_pairs(&(UbPairedRuns){"Comparing", budget, take_run, take_pair, show_progress,
                                         comparison, .starts_with_first = true},
                         error))
        return false;
    if (show_progress)
        show_progress("Checking in the running program");
    const UbWitnessSetup witness = {comparison->programs[UB_ORIGINAL], comparison->source_map,
                                    budgets_with_check * budget - ub_seconds_since(start),
                                    ub_entry_places(comparison->entry_times)};
    return UB_HAS_RUN ? ub_check_in_running_program(&witness, comparison->result, error)
                      : check_by_distances(comparison);
}
