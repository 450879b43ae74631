#include "runner/judge/judge.h"

#include <math.h>

#include "runner/judge/callers.h"
#include "runner/judge/ranks.h"
#include "runner/judge/whole.h"

enum { FEWEST_RUNS = 3, FEWEST_SAMPLES = 200 };
static const double hot_share = 0.05, notable_unproven_share = 0.1;

/* For high / low. Away from the thresholds, a wider interval says the same. */
static const double tight_spread = 1.1, clear_spread = 1.25, useless_spread = 2;

UbVerdict ub_headroom_verdict(double headroom) {
    if (headroom > UB_MEMORY_LIMIT)
        return UB_VERDICT_MEMORY;
    if (headroom >= UB_CPU_LIMIT)
        return UB_VERDICT_MIXED;
    return isnan(headroom) ? UB_VERDICT_UNKNOWN : UB_VERDICT_CPU;
}

static bool fits_any_verdict(UbInterval headroom) {
    return headroom.low < UB_CPU_LIMIT && headroom.high > UB_MEMORY_LIMIT &&
           headroom.high > useless_spread * headroom.low;
}

static UbReason fault_of_bound(const UbLoopResult *loop) {
    if (loop->is_disturbed)
        return UB_REASON_SIGNALS;
    if (fits_any_verdict(loop->measured))
        return UB_REASON_TOO_NOISY;
    if (loop->measured.estimate < UB_UNFAITHFUL_BELOW && loop->measured.high < 1)
        return loop->method == UB_METHOD_TWIN ? UB_REASON_UNFAITHFUL_TWIN
                                              : UB_REASON_UNFAITHFUL_SCOUT;
    if (loop->partial && ub_headroom_verdict(loop->measured.estimate) != UB_VERDICT_MEMORY)
        return UB_REASON_PARTIAL_BOUND;
    return UB_REASON_NONE;
}

static void judge_bound(UbLoopResult *loop) {
    UbReason fault = fault_of_bound(loop);
    /* Two copies of a tight loop can differ by half for other causes than misses. */
    if (loop->stays_in_l1 && (fault || loop->measured.estimate >= UB_CPU_LIMIT)) {
        loop->headroom = (UbInterval){1, 1, 1};
        return;
    }
    bool is_unfaithful = fault == UB_REASON_UNFAITHFUL_TWIN || fault == UB_REASON_UNFAITHFUL_SCOUT;
    g_autofree char *slowdown =
        g_strdup_printf("it takes %.1fx the time of the loop", 1 / loop->measured.estimate);
    ub_set_reason(loop, fault, is_unfaithful ? slowdown : NULL);
}

static bool is_from_verdict_rules(UbReason reason) {
    return reason >= UB_REASON_NOT_MEASURED && reason <= UB_REASON_SHARED_ACCESS;
}

/* Gives the entry a headroom, a reason, or both. */
static void apply_verdict_rules(UbLoopResult *loop) {
    if (is_from_verdict_rules(loop->reason))
        ub_set_reason(loop, UB_REASON_NONE, NULL);
    loop->headroom = loop->is_waiting ? (UbInterval){NAN, NAN, NAN} : loop->measured;
    if (loop->reason)
        return;
    if (loop->is_waiting)
        ub_set_reason(loop, UB_REASON_SPINS, NULL);
    else if (loop->method == UB_METHOD_STATIC)
        loop->headroom = (UbInterval){1, 1, 1};
    else if (isnan(loop->measured.estimate))
        ub_set_reason(loop, UB_REASON_NOT_MEASURED, NULL);
    else
        judge_bound(loop);
}

static double with_access(const UbLoopResult *loop, double local_headroom) {
    double local = loop->seconds - loop->access_seconds;
    return loop->seconds / (loop->access_seconds + local / local_headroom);
}

/* So far the headroom is that of the local work, and locality cannot shorten the calls. */
static void allow_for_access(UbLoopResult *loop) {
    UbInterval local = loop->headroom;
    double local_seconds = loop->seconds - loop->access_seconds;
    loop->stall_seconds = loop->reason ? NAN : local_seconds * fmax(1 - 1 / local.estimate, 0);
    loop->headroom = (UbInterval){with_access(loop, local.estimate), with_access(loop, local.low),
                                  with_access(loop, local.high)};
    if (loop->access_seconds <= local_seconds)
        return;
    ub_set_reason(loop, UB_REASON_SHARED_ACCESS, NULL);
    loop->headroom = (UbInterval){NAN, NAN, NAN};
}

static double share_of(double seconds, double total_seconds) {
    return seconds > 0 ? seconds / total_seconds : 0;
}

static void judge_loop(UbLoopResult *loop, double total_seconds) {
    bool is_judged = !loop->reason && !isnan(loop->headroom.estimate);
    loop->time_share = share_of(loop->seconds, total_seconds);
    loop->bound_seconds = loop->seconds / loop->headroom.estimate;
    loop->gain_seconds = is_judged ? fmax(loop->seconds - loop->bound_seconds, 0) : NAN;
    loop->verdict = is_judged ? ub_headroom_verdict(loop->headroom.estimate) : UB_VERDICT_UNKNOWN;
    loop->borderline =
        is_judged && !loop->stays_in_l1 &&
        ub_headroom_verdict(loop->headroom.low) != ub_headroom_verdict(loop->headroom.high);
}

static int largest_first(const void *one, const void *other) {
    double a = (*(UbMember *const *)one)->seconds, b = (*(UbMember *const *)other)->seconds;
    return (a < b) - (a > b);
}

static void share_out_members(UbLoopResult *pool, double total_seconds) {
    for (guint i = 0; i < pool->members->len; i++) {
        UbMember *member = pool->members->pdata[i];
        member->time_share = fmin(share_of(member->seconds, total_seconds), 1);
    }
    g_ptr_array_sort(pool->members, largest_first);
    pool->member_count = MAX(pool->member_count, (int)pool->members->len);
}

static int costliest_first(const void *one, const void *other) {
    double a = (*(UbFaultSource *const *)one)->seconds,
           b = (*(UbFaultSource *const *)other)->seconds;
    return (a < b) - (a > b);
}

static int hottest_first(const void *one, const void *other) {
    double a = (*(UbLoopResult *const *)one)->seconds, b = (*(UbLoopResult *const *)other)->seconds;
    return (a < b) - (a > b);
}

/* The parts may come from another clock than the whole, and exceed it slightly. */
static double total_seconds(const UbResult *result) {
    double parts = fmax(result->kernel_seconds, 0) + result->waiting_seconds;
    for (guint i = 0; i < result->loops->len; i++)
        parts += fmax(((const UbLoopResult *)result->loops->pdata[i])->seconds, 0);
    return fmax(result->programs[UB_ORIGINAL].cpu_seconds, parts);
}

void ub_conclude(UbResult *result) {
    double total = total_seconds(result);
    UbTimeAccount time = {.kernel = share_of(result->kernel_seconds, total),
                          .waiting = share_of(result->waiting_seconds, total)};
    for (guint i = 0; i < result->loops->len; i++) {
        UbLoopResult *loop = result->loops->pdata[i];
        judge_loop(loop, total);
        share_out_members(loop, total);
        ub_judge_callers(loop, total);
        g_ptr_array_sort(loop->fault_sources, costliest_first);
        double waiting = loop->is_waiting
                             ? loop->time_share
                             : fmin(share_of(loop->access_seconds, total), loop->time_share);
        time.waiting += waiting;
        if (loop->verdict == UB_VERDICT_UNKNOWN)
            time.unknown += loop->time_share - waiting;
        else
            time.judged += loop->time_share - waiting;
    }
    time.outside_loops = fmax(1 - time.judged - time.unknown - time.kernel - time.waiting, 0);
    result->time = time;
    result->imbalance = ub_imbalance(result);
    result->headroom = ub_whole_headroom(result);
    g_ptr_array_sort(result->loops, hottest_first);
}

void ub_judge(UbResult *result) {
    for (guint i = 0; i < result->loops->len; i++) {
        UbLoopResult *loop = result->loops->pdata[i];
        apply_verdict_rules(loop);
        if (loop->access_seconds > 0)
            allow_for_access(loop);
    }
    ub_judge_ranks(result);
    ub_conclude(result);
}

static bool is_tight(const UbLoopResult *loop) {
    double spread = loop->headroom.high / loop->headroom.low;
    return spread <= (loop->borderline ? tight_spread : clear_spread);
}

bool ub_is_settled(const UbResult *result) {
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        if (loop->method == UB_METHOD_TWIN && loop->reason != UB_REASON_TOO_BRIEF &&
            loop->time_share >= hot_share && !is_tight(loop))
            return false;
    }
    return result->runs >= FEWEST_RUNS && result->samples >= FEWEST_SAMPLES;
}

double ub_unproven_share(const UbResult *result) {
    double share = result->time.unknown + result->time.outside_loops;
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        if (loop->partial && loop->verdict != UB_VERDICT_UNKNOWN)
            share += loop->time_share;
    }
    return share;
}

bool ub_is_much_unproven(const UbResult *result) {
    return ub_unproven_share(result) > notable_unproven_share * (1 - result->time.waiting);
}

bool ub_is_mostly_unproven(const UbResult *result) {
    return ub_unproven_share(result) > (1 - result->time.waiting) / 2;
}

const char *ub_verdict_advice(UbVerdict verdict) {
    static const char *const advice[] = {
        [UB_VERDICT_CPU] = "pursue instruction-level parallelism (ILP): vectorise, unroll, shorten "
                           "dependences",
        [UB_VERDICT_MIXED] = "locality and instruction-level parallelism (ILP) both have something "
                             "to give",
        [UB_VERDICT_MEMORY] = "pursue locality: block, fuse, reorder or shrink data; or lower the "
                              "clock to save power",
    };
    return advice[verdict];
}
