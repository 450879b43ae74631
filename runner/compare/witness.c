#include "runner/compare/witness.h"

#include <math.h>

#include "runner/judge/judge.h"
#include "runner/run/repeats.h"
#include "ubound/backports.h"

/* No time of this run is reported, so it may be slowed. */
static const double overhead = 0.4;

static const double least_share = 0.005, least_coverage = 0.5;

static bool needs_witness(const UbLoopResult *entry) {
    return entry->method == UB_METHOD_TWIN ? entry->reason != UB_REASON_VARIANT_IS_NO_BOUND
                                           : entry->reason == UB_REASON_NO_TWIN;
}

void ub_weigh_witness(UbLoopResult *entry, const UbLoopResult *witness) {
    UbInterval seen = witness->measured, twin = entry->measured;
    bool twin_decides = entry->verdict != UB_VERDICT_UNKNOWN && !entry->partial;
    if (isnan(seen.estimate)) {
        if (entry->verdict > UB_VERDICT_CPU)
            ub_set_reason(entry, UB_REASON_UNCONFIRMED, NULL);
    } else if (twin_decides && (ub_headroom_verdict(seen.estimate) == entry->verdict ||
                                (seen.low <= twin.estimate && twin.estimate <= seen.high))) {
        entry->other_headroom = seen.estimate;
        entry->measured.low = fmin(twin.low, seen.estimate);
        entry->measured.high = fmax(twin.high, seen.estimate);
    } else {
        entry->other_headroom =
            twin_decides && witness->method == UB_METHOD_SCOUT ? twin.estimate : NAN;
        entry->measured = seen;
        entry->method = witness->method;
        entry->partial = witness->partial;
        entry->stays_in_l1 = witness->stays_in_l1;
        g_clear_pointer(&entry->variant, g_free);
        ub_set_reason(entry, UB_REASON_NONE, NULL);
    }
}

static bool is_in_nest(const UbLoopResult *part, UbLoopPlace place) {
    for (int number = place.loop->number; number <= place.loop->last_descendant; number++) {
        g_autofree char *id = ub_loop_id(place.function, &place.function->loops[number - 1]);
        if (g_str_equal(id, part->id))
            return true;
    }
    return false;
}

/* `run` may judge the loops of a nest one by one. */
static UbLoopResult sum_parts(const UbResult *run, const UbLoopResult *entry, UbLoopPlace place) {
    UbLoopResult sum = {.stays_in_l1 = true};
    UbInterval bound = {0};
    for (guint i = 0; i < run->loops->len; i++) {
        const UbLoopResult *part = run->loops->pdata[i];
        bool is_measured =
            part->verdict != UB_VERDICT_UNKNOWN || part->reason == UB_REASON_TOO_NOISY;
        if (!is_measured || g_strcmp0(part->function, entry->function) != 0 ||
            !is_in_nest(part, place))
            continue;
        sum.method = sum.seconds > 0 ? sum.method : part->method;
        sum.seconds += part->seconds;
        sum.partial |= part->partial;
        sum.stays_in_l1 &= part->stays_in_l1;
        bound.estimate += part->seconds / part->headroom.estimate;
        bound.low += part->seconds / part->headroom.high;
        bound.high += part->seconds / part->headroom.low;
    }
    double seconds = sum.seconds >= least_coverage * entry->seconds ? sum.seconds : NAN;
    sum.measured =
        (UbInterval){seconds / bound.estimate, seconds / bound.high, seconds / bound.low};
    return sum;
}

/* NULL if it could not be measured. */
static UbResult *measure(const UbWitnessSetup *setup, GStrv loops, UbRunEnding *ending,
                         GError **error) {
    const UbSessionSetup session_setup = {setup->program, .selection.loops = loops,
                                          .source_map = setup->source_map, .overhead = overhead};
    g_autoptr(UbSession) session = ub_session_new(&session_setup);
    UbResult *run = ub_repeat_session(session, 1, setup->budget, ending, error);
    if (run) {
        ub_session_end_run(session);
        ub_judge(run);
    }
    return run;
}

bool ub_check_in_running_program(const UbWitnessSetup *setup, UbResult *result, GError **error) {
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *entry = result->loops->pdata[i];
        if (needs_witness(entry) && entry->time_share >= least_share)
            ub_strv_builder_add(builder, entry->id);
    }
    g_auto(GStrv) loops = ub_strv_builder_end(builder);
    UbRunEnding ending = {0};
    g_autoptr(GError) failure = NULL;
    g_autoptr(UbResult) run = loops[0] ? measure(setup, loops, &ending, &failure) : NULL;
    if (ending.signal)
        return ub_fail(error, UB_ERROR_FAILED, "interrupted");
    if (failure)
        ub_result_warn(result, "the twins could not be checked: %s", failure->message);
    if (!run)
        run = ub_result_new();
    for (guint i = 0; i < result->loops->len; i++) {
        UbLoopResult *entry = result->loops->pdata[i];
        if (!needs_witness(entry))
            continue;
        UbLoopResult witness =
            sum_parts(run, entry, *(const UbLoopPlace *)g_hash_table_lookup(setup->places, entry));
        ub_weigh_witness(entry, &witness);
    }
    ub_judge(result);
    return true;
}
