#include "runner/judge/fusion.h"

#include <math.h>

#include "runner/result/derived.h"

/* Between the bytes that the two go through in a run. */
static const double as_often = 1.5;

static const double most = 0.5;

static bool is_stream(const UbArrayResult *array) {
    return array->pattern == UB_PATTERN_SEQUENTIAL && array->cause != UB_CAUSE_NONE &&
           array->cause != UB_CAUSE_SHARING;
}

static bool covers_most(const UbArrayResult *array, const UbStorage *storage) {
    return array->footprint >= most * (double)(storage->end - storage->start);
}

/* Recordings see little of a stream, so two that each cover most of one allocation must meet. */
static bool meet(const UbArrayResult *one, const UbStorage *a, const UbArrayResult *other,
                 const UbStorage *b) {
    if (a->process != b->process || a->start != b->start || a->origin != b->origin)
        return false;
    return (covers_most(one, a) && covers_most(other, b)) ||
           MAX(a->seen_start, b->seen_start) < MIN(a->seen_end, b->seen_end);
}

static bool are_same_data(const UbArrayResult *one, const UbArrayResult *other) {
    for (guint i = 0; i < one->storage->len; i++)
        for (guint j = 0; j < other->storage->len; j++)
            if (meet(one, &g_array_index(one->storage, UbStorage, i), other,
                     &g_array_index(other->storage, UbStorage, j)))
                return true;
    return false;
}

static double lines_in_run(const UbLoopResult *loop, const UbArrayResult *array) {
    return loop->diagnosis->iterations * array->new_lines;
}

/* Loops that take turns have their time around the same moment; those of two phases do not. */
static bool take_turns(const UbLoopResult *one, const UbLoopResult *other) {
    static const double part_of_run = 0.15;
    return one->timeline && other->timeline &&
           fabs(ub_mean_step(one->timeline) - ub_mean_step(other->timeline)) <=
               part_of_run * UB_TIMELINE_STEPS;
}

/* What one writes and the other reads need not be stored at all. */
static double worth_of(const UbLoopResult *loop, UbPartner partner) {
    double own = lines_in_run(loop, partner.own),
           theirs = lines_in_run(partner.loop, partner.theirs);
    if (!is_stream(partner.own) || !is_stream(partner.theirs) ||
        !(fmax(own / theirs, theirs / own) <= as_often) ||
        !are_same_data(partner.own, partner.theirs))
        return 0;
    return own * (1 + (partner.own->is_stored || partner.theirs->is_stored)) /
           MAX(partner.own->storage->len, 1);
}

/* A stored line is fetched and written back. */
static double traffic_of(const UbArrayResult *array) {
    return array->cause == UB_CAUSE_NONE ? 0 : array->new_lines * (1 + array->is_stored);
}

static UbPartner pair_with(const UbLoopResult *loop, const UbLoopResult *other) {
    const GPtrArray *arrays = loop->diagnosis->arrays;
    UbPartner best = {0};
    double best_worth = 0, shared = 0, all = 0;
    for (guint a = 0; a < arrays->len; a++) {
        bool is_shared = false;
        for (guint b = 0; b < other->diagnosis->arrays->len; b++) {
            UbPartner partner = {other, arrays->pdata[a], other->diagnosis->arrays->pdata[b], 0};
            double worth = worth_of(loop, partner);
            is_shared |= worth > 0;
            best = worth > best_worth ? partner : best;
            best_worth = fmax(worth, best_worth);
        }
        all += traffic_of(arrays->pdata[a]);
        shared += is_shared ? traffic_of(arrays->pdata[a]) : 0;
    }
    best.share = shared / all;
    return best;
}

UbPartner ub_find_partner(const UbResult *result, const UbLoopResult *loop) {
    static const double least_share = 0.2;
    UbPartner best = {.share = least_share};
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *other = result->loops->pdata[i];
        if (other == loop || !other->diagnosis || !take_turns(loop, other))
            continue;
        UbPartner partner = pair_with(loop, other);
        best = partner.share > best.share ? partner : best;
    }
    return best;
}
