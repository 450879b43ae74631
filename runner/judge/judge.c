#include "runner/judge/judge.h"

#include <math.h>

#include "runner/judge/headroom.h"
#include "runner/judge/ranks.h"

enum { FEWEST_LOOP_SAMPLES = 20, FEWEST_BOUND_SAMPLES = 5, FEWEST_BOUND_TIMINGS = 3 };

/* A twin does no more work than its loop, so one that is this much slower is not like it. */
static const double unfaithful_below = 0.75;

enum { FEWEST_RUNS = 3, FEWEST_SAMPLES = 200 };
static const double hot_share = 0.05;

/* For high / low. Away from the thresholds, a wider interval says the same. */
static const double tight_spread = 1.1, clear_spread = 1.25, useless_spread = 2;

static char *explain_too_few_samples(const UbLoopResult *loop) {
    UbSampledTime original = ub_loop_total(loop, UB_TIME_ORIGINAL);
    UbSampledTime bound = ub_loop_total(loop, UB_TIME_BOUND);
    int fewest = ub_has_stretches(loop) ? FEWEST_BOUND_TIMINGS : FEWEST_BOUND_SAMPLES;
    if (original.samples >= FEWEST_LOOP_SAMPLES && bound.samples >= fewest &&
        original.seconds > 0 && bound.seconds > 0)
        return NULL;
    return g_strdup_printf("too few samples: %d in the loop, %d in its %s", original.samples,
                           bound.samples, ub_method_names[loop->method]);
}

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

static char *explain_useless_bound(const UbLoopResult *loop) {
    if (loop->is_disturbed)
        return g_strdup("gets so many signals that their cost would pass for misses");
    if (fits_any_verdict(loop->headroom))
        return g_strdup("too noisy: the interval holds every verdict");
    if (loop->headroom.estimate < unfaithful_below && loop->headroom.high < 1)
        return g_strdup_printf("unfaithful %s: it takes %.1fx the time of the loop",
                               ub_method_names[loop->method], 1 / loop->headroom.estimate);
    if (loop->partial && ub_headroom_verdict(loop->headroom.estimate) != UB_VERDICT_MEMORY)
        return g_strdup("partial bound: the loads that stayed may hide more headroom");
    return NULL;
}

/* Returns the reason if there can be no verdict. */
static char *find_headroom(UbLoopResult *loop) {
    loop->headroom = (UbInterval){NAN, NAN, NAN};
    if (loop->is_waiting)
        return g_strdup(loop->refusal ? loop->refusal : "waits for another thread");
    if (loop->method == UB_METHOD_NONE)
        return g_strdup(loop->refusal ? loop->refusal : "was not measured");
    if (loop->method == UB_METHOD_STATIC) {
        loop->headroom = (UbInterval){1, 1, 1};
        return NULL;
    }
    char *reason = explain_too_few_samples(loop);
    if (reason)
        return reason;
    if (loop->variant && loop->refusal)
        return g_strdup_printf("%s; it takes %.2fx the time of the loop", loop->refusal,
                               1 / ub_estimate_headroom(loop).estimate);
    loop->headroom = ub_estimate_headroom(loop);
    reason = explain_useless_bound(loop);
    if (!loop->stays_in_l1 || (!reason && loop->headroom.estimate < UB_CPU_LIMIT))
        return reason;
    /* Two copies of a tight loop can differ by half for other causes than misses. */
    g_free(reason);
    loop->headroom = (UbInterval){1, 1, 1};
    return NULL;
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
    g_free(loop->reason);
    loop->reason = g_strdup("spends most of its time in shared-access calls");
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
    double total = total_seconds(result), gain = 0;
    UbTimeAccount time = {.kernel = share_of(result->kernel_seconds, total),
                          .waiting = share_of(result->waiting_seconds, total)};
    for (guint i = 0; i < result->loops->len; i++) {
        UbLoopResult *loop = result->loops->pdata[i];
        judge_loop(loop, total);
        double waiting = loop->is_waiting
                             ? loop->time_share
                             : fmin(share_of(loop->access_seconds, total), loop->time_share);
        time.waiting += waiting;
        if (loop->verdict == UB_VERDICT_UNKNOWN) {
            time.unknown += loop->time_share - waiting;
        } else {
            time.judged += loop->time_share - waiting;
            gain += loop->gain_seconds;
        }
    }
    time.outside_loops = fmax(1 - time.judged - time.unknown - time.kernel - time.waiting, 0);
    result->time = time;
    /* Threads wait for each other's work, so their waiting shrinks with it. */
    double work = total * (1 - time.waiting);
    result->headroom = time.judged > 0 ? work / (work - gain) : NAN;
    ub_conclude_ranks(result);
    g_ptr_array_sort(result->loops, hottest_first);
}

void ub_judge(UbResult *result) {
    for (guint i = 0; i < result->loops->len; i++) {
        UbLoopResult *loop = result->loops->pdata[i];
        g_free(loop->reason);
        loop->reason = find_headroom(loop);
        loop->samples = ub_loop_total(loop, UB_TIME_ORIGINAL).samples;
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
        if (loop->method == UB_METHOD_TWIN && loop->time_share >= hot_share && !is_tight(loop))
            return false;
    }
    return result->runs >= FEWEST_RUNS && result->samples >= FEWEST_SAMPLES;
}

double ub_unproven_share(const UbResult *result) {
    double share = result->time.unknown;
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        if (loop->partial && loop->verdict != UB_VERDICT_UNKNOWN)
            share += loop->time_share;
    }
    return share;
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
