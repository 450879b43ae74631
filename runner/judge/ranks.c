#include "runner/judge/ranks.h"

#include <math.h>

/* A rank has few samples, so its own headroom counts only where it is this far from the others'. */
static const double clearly_apart = 1.4;

/* With less work, the ratio of two ranks' work is noise. */
static const double least_busy_share = 0.1;

/* The share of the loop's local time that misses cost, over all ranks; NAN if it is not known. */
static double common_stall_share(const UbLoopResult *loop) {
    if (loop->access_seconds > 0)
        return loop->stall_seconds / (loop->seconds - loop->access_seconds);
    return loop->reason ? NAN : fmax(1 - 1 / loop->headroom.estimate, 0);
}

static void add_stalls(const UbLoopResult *loop) {
    double common = common_stall_share(loop);
    for (guint i = 0; loop->rank_parts && isfinite(common) && i < loop->rank_parts->len; i++) {
        const UbRankPart *part = &g_array_index(loop->rank_parts, UbRankPart, i);
        UbRankResult *rank = part->rank;
        bool is_apart = fabs(log(part->headroom * (1 - common))) > log(clearly_apart);
        double share = is_apart ? fmax(1 - 1 / part->headroom, 0) : common;
        if (!(part->seconds > 0))
            continue;
        double of_rank = part->seconds / rank->working_seconds * (1 - rank->waiting_share);
        rank->stall_share += share * of_rank;
        rank->judged_share = fmin(rank->judged_share + of_rank, 1);
    }
}

void ub_judge_ranks(UbResult *result) {
    for (guint i = 0; i < result->ranks->len; i++) {
        UbRankResult *rank = result->ranks->pdata[i];
        rank->stall_share = rank->judged_share = isnan(rank->waiting_share) ? NAN : 0;
    }
    for (guint i = 0; i < result->loops->len; i++)
        add_stalls(result->loops->pdata[i]);
    for (guint i = 0; i < result->ranks->len; i++) {
        UbRankResult *rank = result->ranks->pdata[i];
        rank->computing_share = MAX(0, 1 - rank->waiting_share - rank->stall_share);
    }
}

double ub_busy_seconds(const UbRankResult *rank) {
    return rank->seconds * (1 - rank->waiting_share);
}

double ub_imbalance(const UbResult *result) {
    double longest = 0, most_busy = 0, all_busy = 0;
    int count = 0;
    for (guint i = 0; i < result->ranks->len; i++) {
        const UbRankResult *rank = result->ranks->pdata[i];
        if (isnan(ub_busy_seconds(rank) + rank->computing_share))
            continue;
        longest = fmax(longest, rank->seconds);
        most_busy = fmax(most_busy, ub_busy_seconds(rank));
        all_busy += ub_busy_seconds(rank);
        count++;
    }
    return count > 1 && most_busy >= least_busy_share * longest ? most_busy * count / all_busy
                                                                : NAN;
}
