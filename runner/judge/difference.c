#include "runner/judge/difference.h"

#include <math.h>

#include "runner/account/pairs.h"
#include "runner/account/uncertainty.h"
#include "runner/judge/judge.h"

/* A colder loop's time is too uncertain to fail a job. */
static const double hot_share = 0.1, shown_share = 0.01;
static const double mostly = 0.8, standard_errors = 2;

static UbTimeSplit split_time(const GPtrArray *loops) {
    UbTimeSplit split = {.kernel = NAN, .page_faults = NAN};
    for (guint i = 0; i < loops->len; i++) {
        const UbLoopResult *loop = loops->pdata[i];
        split.seconds += loop->seconds;
        ub_add_if_known(&split.kernel, loop->kernel_seconds);
        ub_add_if_known(&split.page_faults, loop->page_faults);
        split.access += loop->access_seconds;
        double local = loop->seconds - loop->access_seconds;
        double stalls = loop->access_seconds > 0 ? loop->stall_seconds : loop->gain_seconds;
        if (isnan(stalls)) {
            split.other += local;
        } else {
            split.instructions += local - stalls;
            split.memory += stalls;
        }
    }
    return split;
}

static double judged_headroom(const GPtrArray *loops) {
    double seconds = 0, bound = 0;
    for (guint i = 0; i < loops->len; i++) {
        const UbLoopResult *loop = loops->pdata[i];
        seconds += loop->verdict == UB_VERDICT_UNKNOWN ? 0 : loop->seconds;
        bound += loop->verdict == UB_VERDICT_UNKNOWN ? 0 : loop->bound_seconds;
    }
    return seconds > 0 && seconds >= mostly * split_time(loops).seconds ? seconds / bound : NAN;
}

static void compare_versions(UbChange *change) {
    const UbTimeSplit *before = &change->times[UB_BEFORE], *after = &change->times[UB_AFTER];
    change->growth = after->seconds / before->seconds - 1;
    change->is_split = before->other < before->seconds && after->other < after->seconds;
    change->won = change->headrooms[UB_BEFORE] >= UB_CPU_LIMIT && after->seconds > 0
                      ? (before->seconds - after->seconds) / before->memory
                      : NAN;
}

/* NULL unless each loop has all repeats. */
static GArray *sum_repeats(const GPtrArray *loops) {
    GArray *sum = NULL;
    for (guint i = 0; i < loops->len; i++) {
        const GArray *own = ((const UbLoopResult *)loops->pdata[i])->run_seconds;
        if (!own || (sum && sum->len != own->len)) {
            g_clear_pointer(&sum, g_array_unref);
            break;
        }
        sum = sum ? sum : g_array_set_size(g_array_new(false, true, sizeof(double)), own->len);
        for (guint run = 0; run < own->len; run++)
            g_array_index(sum, double, run) += g_array_index(own, double, run);
    }
    return sum;
}

static UbInterval find_ratio(const UbDifference *difference, double ratio, const GArray *before,
                             const GArray *after, double sampling_error, int claims) {
    if (difference->ran_in_turn && before && after && before->len == after->len)
        return ub_paired_ratio(after, before, claims);
    double error = hypot(ub_scatter_of_occasions(after, before), sampling_error);
    return ub_interval_around(ratio > 0 && isfinite(ratio) ? ratio : NAN, error, error);
}

static int count_shown(const UbResult *result) {
    int count = 0;
    for (guint i = 0; i < result->loops->len; i++)
        count += ((const UbLoopResult *)result->loops->pdata[i])->time_share >= shown_share;
    return count;
}

static UbChange change_of_pair(const UbDifference *difference, const UbLoopPair *pair) {
    UbChange change = {.pair = pair};
    double variance = 0;
    for (int version = 0; version < UB_VERSION_COUNT; version++) {
        const UbResult *result = difference->results[version];
        change.times[version] = split_time(pair->loops[version]);
        change.headrooms[version] = judged_headroom(pair->loops[version]);
        double share = change.times[version].seconds / result->programs[UB_ORIGINAL].cpu_seconds;
        change.share = fmax(change.share, share);
        if (share > 0 && result->samples > 0)
            variance += fmax(1 - share, 0) / (share * result->samples);
    }
    compare_versions(&change);
    g_autoptr(GArray) before = sum_repeats(pair->loops[UB_BEFORE]),
                      after = sum_repeats(pair->loops[UB_AFTER]);
    change.ratio =
        find_ratio(difference, change.growth + 1, before, after, standard_errors * sqrt(variance),
                   1 + count_shown(difference->results[UB_BEFORE]));
    /* Pieces move into a pool and out of it by chance, so its time says nothing about an edit. */
    if (ub_changed_loop(&change, UB_AFTER)->kind == UB_ENTRY_POOL) {
        change.growth = change.won = NAN;
        change.is_split = false;
        change.ratio = (UbInterval){NAN, NAN, NAN};
    }
    change.outcome = ub_outcome_of(change.ratio);
    return change;
}

/* Only over the loops that had headroom, since the rest of the time varies for other reasons. */
static double won_by_loops(const GArray *changes) {
    double saved = 0, possible = 0;
    for (guint i = 0; i < changes->len; i++) {
        const UbChange *change = &g_array_index(changes, UbChange, i);
        if (!isfinite(change->won))
            continue;
        saved += change->won * change->times[UB_BEFORE].memory;
        possible += change->times[UB_BEFORE].memory;
    }
    return possible > 0 ? saved / possible : NAN;
}

static UbChange change_of_program(const UbDifference *difference) {
    UbChange change = {.share = 1};
    for (int version = 0; version < UB_VERSION_COUNT; version++) {
        const UbResult *result = difference->results[version];
        UbTimeSplit *split = &change.times[version];
        *split = split_time(result->loops);
        double outside = fmax(result->programs[UB_ORIGINAL].cpu_seconds - split->seconds, 0);
        split->seconds += outside;
        split->other += outside;
        split->kernel = result->kernel_seconds;
        split->page_faults = result->page_faults;
        change.headrooms[version] = result->headroom.estimate;
    }
    compare_versions(&change);
    change.ratio =
        find_ratio(difference, change.growth + 1,
                   difference->results[UB_BEFORE]->programs[UB_ORIGINAL].run_seconds,
                   difference->results[UB_AFTER]->programs[UB_ORIGINAL].run_seconds, 0, 1);
    change.outcome = ub_outcome_of(change.ratio);
    change.won = won_by_loops(difference->changes);
    return change;
}

static double size_of(const UbChange *change) {
    return fabs(change->times[UB_AFTER].seconds - change->times[UB_BEFORE].seconds);
}

static int largest_first(const void *one, const void *other) {
    return (size_of(one) < size_of(other)) - (size_of(one) > size_of(other));
}

UbDifference *ub_difference_new(const UbResult *before, const UbResult *after, bool ran_in_turn) {
    UbDifference *difference = g_new(UbDifference, 1);
    *difference = (UbDifference){
        {before, after}, ran_in_turn, .changes = g_array_new(false, false, sizeof(UbChange))};
    difference->pairs = ub_pair_loops(difference->results);
    for (guint i = 0; i < difference->pairs->len; i++) {
        UbChange change = change_of_pair(difference, difference->pairs->pdata[i]);
        g_array_append_val(difference->changes, change);
    }
    g_array_sort(difference->changes, largest_first);
    const UbProgramResult *first = &before->programs[UB_ORIGINAL],
                          *second = &after->programs[UB_ORIGINAL];
    difference->wall_ratio =
        find_ratio(difference, ran_in_turn ? second->wall_seconds / first->wall_seconds : NAN,
                   first->run_wall_seconds, second->run_wall_seconds, 0, 2);
    difference->whole = change_of_program(difference);
    return difference;
}

void ub_difference_free(UbDifference *difference) {
    g_array_unref(difference->changes);
    g_ptr_array_unref(difference->pairs);
    g_free(difference);
}

const UbChange *ub_find_regression(const UbDifference *difference, double limit) {
    for (guint i = 0; i < difference->changes->len; i++) {
        const UbChange *change = &g_array_index(difference->changes, UbChange, i);
        if (change->pair->by != UB_PAIRED_NOT && change->share >= hot_share &&
            change->outcome == UB_OUTCOME_LOSS && change->growth > limit)
            return change;
    }
    return difference->whole.outcome == UB_OUTCOME_LOSS && difference->whole.growth > limit
               ? &difference->whole
               : NULL;
}

static bool lists(const UbLoopResult *pool, const UbLoopResult *loop) {
    for (guint i = 0; i < pool->members->len; i++) {
        const char *name = ((const UbMember *)pool->members->pdata[i])->function;
        if (name &&
            (g_strcmp0(name, loop->function) == 0 || g_strcmp0(name, loop->source_function) == 0))
            return true;
    }
    return false;
}

const UbLoopResult *ub_pool_that_holds(const UbDifference *difference, const UbChange *change) {
    UbVersion without = change->pair->loops[UB_BEFORE]->len == 0 ? UB_BEFORE : UB_AFTER;
    const GPtrArray *entries = difference->results[without]->loops;
    for (guint i = 0; change->pair->by == UB_PAIRED_NOT && i < entries->len; i++)
        if (lists(entries->pdata[i], ub_changed_loop(change, without)))
            return entries->pdata[i];
    return NULL;
}

const UbLoopResult *ub_changed_loop(const UbChange *change, UbVersion version) {
    GPtrArray *const *loops = change->pair->loops;
    return loops[loops[version]->len > 0 ? version : !version]->pdata[0];
}
