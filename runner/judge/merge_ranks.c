#include "runner/judge/merge_ranks.h"

#include <math.h>

static UbRankResult *rank_at(const UbResult *result, guint index) {
    return result->ranks->pdata[index];
}

static void add_to_mean(double *mean, double value, int count) {
    *mean += (value - *mean) / count;
}

static void add_repeat(UbRankResult *mean, const UbRankResult *repeat, int count) {
    add_to_mean(&mean->seconds, repeat->seconds, count);
    add_to_mean(&mean->waiting_share, repeat->waiting_share, count);
    add_to_mean(&mean->judged_share, repeat->judged_share, count);
    add_to_mean(&mean->stall_share, repeat->stall_share, count);
    add_to_mean(&mean->computing_share, repeat->computing_share, count);
    mean->has_ended &= repeat->has_ended;
    mean->wait_status = mean->wait_status ? mean->wait_status : repeat->wait_status;
}

void ub_merge_ranks(UbResult *result) {
    ub_sort_ranks(result);
    for (guint first = 0; first < result->ranks->len; first++) {
        guint count = 1;
        for (; first + count < result->ranks->len &&
               rank_at(result, first + count)->rank == rank_at(result, first)->rank;
             count++)
            add_repeat(rank_at(result, first), rank_at(result, first + count), (int)count + 1);
        g_ptr_array_remove_range(result->ranks, first + 1, count - 1);
    }
}
