#include "runner/try/trials.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "runner/account/pairs.h"
#include "runner/compare/paired_runs.h"
#include "runner/result/output.h"
#include "runner/trace/clock.h"
#include "runner/try/candidates.h"
#include "runner/try/edits.h"
#include "runner/try/outputs.h"
#include "ubound/backports.h"

enum { UNCHANGED, CHANGED, SIDES };

/* Fewer could show only a very large gain. */
enum { FEWEST_PAIRS = 2 };

/* What the search for a distance takes, at most. */
enum { RUNS_OF_SEARCH = 5 };

static const double slowdown_to_give_up = 5, seconds_to_give_up = 2;

typedef struct {
    const UbTrialSetup *setup;
    UbResult *result;
    UbTimedProgram program;
    UbOutputs *outputs;
    UbTiming first; /* of the unchanged program */
    int64_t start;
    int claims;
    GError *failure; /* of the unchanged program */
} Trials;

typedef struct {
    Trials *trials;
    const UbChanges *changes;
    GArray *seconds[SIDES];
    double page_faults; /* of the last changed run */
    UbDeviation *deviation;
} Trial;

static bool run_unchanged(Trials *trials, UbTiming *timing) {
    UbTimedProgram program = trials->program;
    program.timeout = 0;
    if (!ub_time_run(&program, &(UbChanges){0}, timing, &trials->failure))
        return false;
    if (trials->outputs)
        ub_note_original(trials->outputs, &program, timing->wait_status);
    else
        trials->outputs = ub_outputs_new(&program, timing->wait_status);
    return true;
}

static bool run_side(void *context, int side, GError **error) {
    Trial *trial = context;
    Trials *trials = trial->trials;
    UbTiming timing;
    if (side == UNCHANGED ? !run_unchanged(trials, &timing)
                          : !ub_time_run(&trials->program, trial->changes, &timing, error))
        return false;
    if (side == CHANGED) {
        ub_note_changed(trials->outputs, &trials->program, timing.wait_status, trial->deviation);
        trial->page_faults = timing.page_faults;
    }
    ub_note_repeat(&trial->seconds[side], timing.seconds);
    return true;
}

static UbInterval speedup_of(const Trial *trial) {
    return ub_paired_ratio(trial->seconds[UNCHANGED], trial->seconds[CHANGED],
                           trial->trials->claims);
}

static bool conclude(void *context, bool *is_settled, G_GNUC_UNUSED GError **error) {
    const Trial *trial = context;
    UbInterval speedup = speedup_of(trial);
    guint pairs = trial->seconds[CHANGED]->len;
    *is_settled = ub_may_stop(pairs, speedup) || (pairs > FEWEST_PAIRS && speedup.high < 1);
    return true;
}

static void write_how(UbTriedChange *record, const UbChanges *changes) {
    record->settings = g_strdupv(changes->settings);
    g_autofree char *settings = record->settings ? g_strjoinv(" ", record->settings) : NULL;
    g_autofree char *edits = record->edits ? g_strjoinv("\n", record->edits) : NULL;
    record->how = g_strconcat(settings ? settings : "", settings && edits ? "\n" : "", edits, NULL);
}

/* Returns the page faults of a changed run, or NAN. */
static double time_change(Trials *trials, UbTriedChange *record, const UbChanges *changes,
                          double budget) {
    Trial trial = {trials, changes, .page_faults = NAN, .deviation = ub_deviation_new()};
    g_autoptr(GError) error = NULL;
    bool has_run = ub_run_in_pairs(&(UbPairedRuns){record->kind, budget, run_side, conclude,
                                                   trials->setup->show_progress, .context = &trial},
                                   &error);
    g_autofree char *difference = ub_describe_deviation(trials->outputs, trial.deviation);
    g_autofree char *variation = ub_describe_variation(trials->outputs);
    write_how(record, changes);
    if (!has_run) {
        record->reason = g_strdup(error ? error->message : "the program failed");
    } else if (difference) {
        record->reason = g_strdup_printf("the program's results changed, in %s", difference);
    } else {
        UbInterval speedup = record->speedup = speedup_of(&trial);
        record->outcome =
            ub_outcome_of((UbInterval){1 / speedup.estimate, 1 / speedup.high, 1 / speedup.low});
        record->pairs = (int)trial.seconds[CHANGED]->len;
        record->is_checked = !variation;
    }
    for (int side = 0; side < SIDES; side++)
        g_clear_pointer(&trial.seconds[side], g_array_unref);
    ub_deviation_free(trial.deviation);
    return trial.page_faults;
}

static double time_distance(const Trials *trials, const UbCandidate *candidate, int distance) {
    g_autofree char *line =
        g_strdup_printf("%s: distance %d in %s", UB_PREFETCH, distance, candidate->loop->id);
    UbTiming timing;
    trials->setup->show_progress(line);
    g_array_index(candidate->changes.prefetches, UbPrefetchOrder, 0).distance = distance;
    return ub_time_run(&trials->program, &candidate->changes, &timing, NULL) ? timing.seconds
                                                                             : INFINITY;
}

/* In steps of four, and then of two around the best. These runs would flatter the one that wins, so
 * the trial makes its own. */
static void find_distance(const Trials *trials, UbCandidate *candidate) {
    enum { NEAREST = 4, COARSE_STEP = 4 };
    int best = MIN(NEAREST, candidate->farthest);
    double least = INFINITY;
    for (int pass = 0; pass < 2; pass++) {
        int first = pass == 0 ? best : MAX(best / 2, 1),
            last = pass == 0 ? candidate->farthest : MIN(2 * best, candidate->farthest);
        for (int distance = first; distance <= last; distance *= COARSE_STEP) {
            double seconds = time_distance(trials, candidate, distance);
            best = seconds < least ? distance : best;
            least = fmin(least, seconds);
        }
    }
    g_array_index(candidate->changes.prefetches, UbPrefetchOrder, 0).distance = best;
    candidate->record->edits = g_new0(char *, 2);
    candidate->record->edits[0] =
        ub_describe_prefetch(candidate->loop, candidate->array, best, candidate->unrolling);
}

static double seconds_left(const Trials *trials) {
    return trials->setup->budget - ub_seconds_since(trials->start);
}

static bool has_time(const Trials *trials, int runs, UbTriedChange *record) {
    if (runs * trials->first.seconds > seconds_left(trials))
        record->reason = g_strdup("the time was used up; raise --budget");
    return !record->reason;
}

static int count_open(const GPtrArray *candidates, guint first) {
    int count = 0;
    for (guint i = first; i < candidates->len; i++)
        count += !((const UbCandidate *)candidates->pdata[i])->record->reason;
    return count;
}

/* Huge pages take few faults, so many show memory that the allocator's setting has not reached. */
static bool leaves_small_pages(const Trials *trials, double page_faults) {
    static const double most_left = 0.3, few_faults = 1500;
    return page_faults > fmax(most_left * trials->first.page_faults, few_faults);
}

static void try_candidate(Trials *trials, GPtrArray *candidates, guint index) {
    UbCandidate *candidate = candidates->pdata[index];
    UbTriedChange *record = candidate->record;
    if (record->reason ||
        !has_time(trials, SIDES * FEWEST_PAIRS + (candidate->loop ? RUNS_OF_SEARCH : 0), record))
        return;
    if (candidate->loop)
        find_distance(trials, candidate);
    /* One more part is for the winners together. */
    double budget =
        fmax(seconds_left(trials) / (count_open(candidates, index) + (trials->claims > 1)),
             (SIDES * FEWEST_PAIRS + 1) * trials->first.seconds);
    double page_faults = time_change(trials, record, &candidate->changes, budget);
    if (g_str_equal(record->kind, UB_HUGE_PAGES) && candidate->changes.settings &&
        leaves_small_pages(trials, page_faults)) {
        ub_add_madvise_candidate(trials->result, candidates);
        trials->claims++;
    }
}

static void try_together(Trials *trials, const GPtrArray *candidates) {
    g_auto(UbChanges) changes = {0};
    g_autoptr(UbStrvBuilder) edits = ub_strv_builder_new();
    g_autoptr(GString) kinds = g_string_new(NULL);
    int winners = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const UbCandidate *candidate = candidates->pdata[i];
        if (candidate->record->outcome != UB_OUTCOME_GAIN)
            continue;
        g_string_append_printf(kinds, "%s%s", winners++ ? " + " : "", candidate->record->kind);
        ub_add_changes(&changes, &candidate->changes);
        if (candidate->record->edits)
            ub_strv_builder_addv(edits, (const char **)candidate->record->edits);
    }
    if (winners < 2)
        return;
    UbTriedChange *record = trials->result->together = ub_tried_change_new(kinds->str);
    record->edits = ub_strv_builder_end(edits);
    if (!record->edits[0])
        g_clear_pointer(&record->edits, g_strfreev);
    if (has_time(trials, SIDES * FEWEST_PAIRS, record))
        time_change(trials, record, &changes, seconds_left(trials));
}

static int best_first(const void *one, const void *other) {
    double a = fmax((*(UbTriedChange *const *)one)->speedup.estimate, 0),
           b = fmax((*(UbTriedChange *const *)other)->speedup.estimate, 0);
    return (a < b) - (a > b);
}

static void try_all(Trials *trials, GPtrArray *candidates) {
    trials->claims = count_open(candidates, 0);
    if (trials->claims == 0 || !run_unchanged(trials, &trials->first))
        return;
    trials->program.timeout = slowdown_to_give_up * trials->first.seconds + seconds_to_give_up;
    for (guint i = 0; i < candidates->len && !trials->failure; i++)
        try_candidate(trials, candidates, i);
    if (!trials->failure)
        try_together(trials, candidates);
    g_autofree char *variation = ub_describe_variation(trials->outputs);
    if (variation)
        ub_result_warn(trials->result,
                       "the program's own results vary in %s, so it could not be checked that the "
                       "changes keep that",
                       variation);
    g_ptr_array_sort(trials->result->trials, best_first);
}

bool ub_try_changes(const UbTrialSetup *setup, UbResult *result, GError **error) {
    g_autoptr(UbCodeMap) map = ub_code_map_new(NULL);
    g_autofree char *huge_pages = NULL;
    g_file_get_contents("/sys/kernel/mm/transparent_hugepage/enabled", &huge_pages, NULL, NULL);
    g_autoptr(GPtrArray) candidates = ub_list_candidates(result, map, setup->only, huge_pages);
    Trials trials = {setup,
                     result,
                     {setup->command, map, setup->input_start,
                      .outputs = {ub_open_nameless_file(), ub_open_nameless_file()}},
                     .start = g_get_monotonic_time()};
    if (trials.program.outputs[0] < 0 || trials.program.outputs[1] < 0)
        ub_fail(&trials.failure, UB_ERROR_FAILED, "cannot make a file in %s: %s", g_get_tmp_dir(),
                g_strerror(errno));
    else
        try_all(&trials, candidates);
    for (int i = 0; i < UB_OUTPUT_STREAMS; i++)
        close(trials.program.outputs[i]);
    ub_outputs_free(trials.outputs);
    if (trials.failure)
        g_propagate_error(error, trials.failure);
    return !trials.failure;
}
