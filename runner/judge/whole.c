/* The low end, the estimate and the high end are one calculation under three assumptions. Kernel
 * time never shrinks. All times here are shares of the program's CPU time. */
#include "runner/judge/whole.h"

#include <math.h>

#include "runner/judge/ranks.h"

typedef struct {
    double bound_factor;  /* on the estimated bound of the judged time */
    double unjudged_left; /* the share of the other user time that remains */
} Assumption;

/* How far a sum of bounds may be off in one direction. */
typedef struct {
    double common;      /* these errors add in full */
    double own_squares; /* and these are independent */
} Error;

typedef struct {
    double bound;
    double partial_bound; /* the part of that in which misses may be left */
    Error slower, faster;
} Bounds;

/* Without shared-access calls, which count as waiting. Nothing is slower for lack of misses. */
static double bound_at(const UbLoopResult *entry, double headroom) {
    return entry->time_share *
           fmax(1 / fmax(headroom, 1) - entry->access_seconds / entry->seconds, 0);
}

static void add_error(Error *sum, const UbLoopResult *entry, double end, double method_error) {
    double estimate = entry->headroom.estimate, bound = bound_at(entry, estimate);
    double common_end = CLAMP(end, estimate / exp(method_error), estimate * exp(method_error));
    double whole = bound_at(entry, end) - bound, common = bound_at(entry, common_end) - bound;
    sum->common += fabs(common);
    sum->own_squares += isnan(end) ? NAN : fmax(whole * whole - common * common, 0);
}

static double size_of(Error error) {
    return sqrt(error.common * error.common + error.own_squares);
}

static Bounds sum_bounds(const UbResult *result) {
    double method_error = result->programs[UB_PATCHED].command ? 0 : UB_METHOD_ERROR;
    Bounds sum = {0};
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *entry = result->loops->pdata[i];
        if (entry->verdict == UB_VERDICT_UNKNOWN || !(entry->time_share > 0))
            continue;
        sum.bound += bound_at(entry, entry->headroom.estimate);
        add_error(&sum.slower, entry, entry->headroom.low, method_error);
        if (entry->partial)
            sum.partial_bound += bound_at(entry, entry->headroom.estimate);
        else
            add_error(&sum.faster, entry, entry->headroom.high, method_error);
    }
    return sum;
}

static double time_left(double judged, double bound, double unjudged, Assumption assumption) {
    return fmin(bound * assumption.bound_factor, judged) + unjudged * assumption.unjudged_left;
}

/* A rank is taken to have the job's share of kernel time. */
static double busy_share_left(const UbRankResult *rank, const UbTimeAccount *time,
                              Assumption assumption) {
    double judged = fmax(rank->judged_share, rank->stall_share), busy = 1 - rank->waiting_share;
    double rest = fmax(busy - judged, 0);
    double kernel = fmin(busy * time->kernel / (1 - time->waiting), rest);
    return kernel + time_left(judged, judged - rank->stall_share, rest - kernel, assumption);
}

/* A job gains what the slowest rank gains, until another becomes the slowest. What that rank waits
 * is communication, which stays. NAN without ranks. */
static double job_headroom(const UbResult *result, Assumption assumption) {
    double longest = NAN, most_busy = 0, most_left = 0;
    for (guint i = 0; i < result->ranks->len; i++) {
        const UbRankResult *rank = result->ranks->pdata[i];
        if (isnan(ub_busy_seconds(rank) + rank->stall_share))
            continue;
        longest = fmax(longest, rank->seconds);
        most_busy = fmax(most_busy, ub_busy_seconds(rank));
        most_left =
            fmax(most_left, rank->seconds * busy_share_left(rank, &result->time, assumption));
    }
    return longest / (longest - most_busy + fmin(most_left, most_busy));
}

static double headroom_if(const UbResult *result, double bound, Assumption assumption) {
    const UbTimeAccount *time = &result->time;
    if (!(time->judged > 0) || isnan(assumption.bound_factor))
        return NAN;
    double of_job = job_headroom(result, assumption);
    if (!isnan(of_job))
        return of_job;
    /* Threads wait for each other's work, so their waiting shrinks with it. */
    double unjudged = time->unknown + time->outside_loops;
    return (time->kernel + time->judged + unjudged) /
           (time->kernel + time_left(time->judged, bound, unjudged, assumption));
}

UbInterval ub_whole_headroom(const UbResult *result) {
    Bounds sum = sum_bounds(result);
    double slowest = sum.bound + size_of(sum.slower);
    double fastest = MAX(0, sum.bound - sum.partial_bound - size_of(sum.faster));
    double like_judged = fmin(sum.bound / result->time.judged, 1);
    return (UbInterval){
        .estimate = headroom_if(result, sum.bound, (Assumption){1, like_judged}),
        .low = headroom_if(result, sum.bound, (Assumption){slowest / sum.bound, 1}),
        .high = headroom_if(result, sum.bound, (Assumption){fastest / sum.bound, 0}),
    };
}

double ub_headroom_of_judged_time(const UbResult *result) {
    return headroom_if(result, sum_bounds(result).bound, (Assumption){1, 1});
}
