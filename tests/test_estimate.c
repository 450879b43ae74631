/* From made-up logs to a scope's headroom: whose time is whose, and what it would be without
 * misses. */
#include <math.h>

#include "runner/account/estimate.h"
#include "tests/support/made_up_log.h"
#include "tests/support/support.h"

static const double rounding = 1e-4;

static const UbTestWork plenty = {1200, 60, .headroom = 3};

static UbTestCode add_loop(UbLog *log) {
    return ub_test_add_code(log, UB_SCOPE_LOOP, UB_NONE);
}

static UbEstimate estimate_of(const UbLog *log, UbTestCode code) {
    g_autoptr(UbSortedLog) sorted = ub_sort_log(log, UB_CHOOSE_BEST);
    return ub_estimate_scope(sorted, code.scope, UB_ALL_RANKS);
}

static UbInterval headroom_of(const UbLog *log, UbTestCode code) {
    UbEstimate estimate = estimate_of(log, code);
    return ub_headroom_of(&estimate);
}

static UbInterval headroom_of_work(UbTestWork work) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    ub_test_log_work(log, loop, work);
    return headroom_of(log, loop);
}

static double width_of(UbInterval interval) {
    return interval.high / interval.low;
}

/* Each window so far also runs that frame. */
static void add_to_windows(UbLog *log, int frame, double runs, double instructions) {
    UbPart part = {frame, 1, runs, instructions};
    for (guint i = 0; i < log->windows->len; i++)
        g_array_append_val(ub_log_window(log, i)->parts, part);
}

static void test_owners(void) {
    g_autoptr(UbLog) log = ub_log_new();
    int main_frame = ub_test_add_callee(log, UB_NONE);
    UbTestCode outer = ub_test_add_code(log, UB_SCOPE_LOOP, main_frame);
    UbTestCode inner = ub_test_add_inner_loop(log, outer);
    int callee = ub_test_add_callee(log, inner.frame);
    UbTestCode function = ub_test_add_code(log, UB_SCOPE_FUNCTION, callee);
    UbLogFrame before_loop = *ub_log_frame(log, outer.frame);
    before_loop.address--;
    const struct {
        int frame, owner;
    } cases[] = {{main_frame, UB_REST_SCOPE}, {ub_log_add_frame(log, before_loop), UB_REST_SCOPE},
                 {outer.frame, outer.scope},  {inner.frame, inner.scope},
                 {callee, inner.scope},       {function.frame, function.scope}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ub_test_log_samples(log, cases[i].frame, UB_USE_OWN, 1);
    ub_test_log_samples(log, UB_NONE, UB_USE_OTHER, 1);
    g_autoptr(UbSortedLog) sorted = ub_sort_log(log, UB_CHOOSE_BEST);
    size_t sorted_samples = 0;
    for (guint scope = 0; scope < log->scopes->len; scope++) {
        const GArray *samples = sorted->records[scope].samples;
        sorted_samples += samples->len;
        for (guint i = 0; i < samples->len; i++)
            g_assert_cmpint(cases[g_array_index(samples, int, i)].owner, ==, scope);
    }
    g_assert_cmpuint(sorted_samples, ==, G_N_ELEMENTS(cases));
}

static void test_deep_stack(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    int frame = loop.frame;
    for (int depth = 0; depth < 2 * UB_MAX_FRAMES; depth++)
        frame = ub_test_add_callee(log, frame);
    g_autofree int *owners = ub_list_owners(log, NULL);
    for (int i = 0; i <= frame; i++) {
        g_assert_cmpint(owners[i], ==, i < UB_MAX_FRAMES ? loop.scope : UB_REST_SCOPE);
        g_assert_cmpint(ub_owner_of(log, i, NULL), ==, owners[i]);
    }
}

static void test_later_scope_takes_window(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode outer = add_loop(log);
    ub_test_log_work(log, outer, plenty);
    UbTestCode inner = ub_test_add_inner_loop(log, outer);
    ub_log_sample(log, ub_log_window(log, 0)->sample)->frame = inner.frame;
    g_assert_cmpint(estimate_of(log, outer).windows, ==, plenty.windows - 1);
    g_assert_cmpint(estimate_of(log, inner).windows, ==, 0);
}

/* Its count would hold the work of both callers. */
static void test_shared_anchor_is_dropped(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode one = add_loop(log), other = add_loop(log);
    UbTestCode callee = ub_test_add_code(log, UB_SCOPE_REST, one.frame);
    callee.scope = ub_log_anchor(log, callee.anchor)->scope = one.scope;
    ub_test_log_work(log, callee, plenty);
    ub_log_anchor(log, one.anchor)->first_window = G_MAXINT;
    ub_assert_close(headroom_of(log, one).estimate, plenty.headroom, rounding);

    UbLogFrame from_other = *ub_log_frame(log, callee.frame);
    from_other.caller = other.frame;
    ub_test_log_work(
        log, (UbTestCode){other.scope, ub_log_add_frame(log, from_other), callee.anchor}, plenty);
    g_assert_true(isnan(estimate_of(log, one).ratio));
}

/* As a window of the loop around a string instruction has it. */
static void test_piece_that_starts_before_loop(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode outer = add_loop(log), inner = ub_test_add_inner_loop(log, outer);
    ub_test_log_work(log, outer, plenty);
    for (guint i = 0; i < log->windows->len; i++)
        g_array_index(ub_log_window(log, i)->parts, UbPart, 0).bytes *= 2;
    ub_test_log_work(log, inner, plenty);
    ub_assert_close(headroom_of(log, inner).estimate, plenty.headroom, rounding);
}

static void test_true_headroom(void) {
    const double headrooms[] = {1, 1.5, 4, 30};
    for (size_t i = 0; i < G_N_ELEMENTS(headrooms); i++) {
        UbInterval headroom = headroom_of_work((UbTestWork){1200, 60, .headroom = headrooms[i]});
        ub_assert_close(headroom.estimate, headrooms[i], rounding);
        g_assert_cmpfloat(log(headroom.high / headroom.estimate), >=, UB_METHOD_ERROR);
        g_assert_cmpfloat(log(headroom.estimate / headroom.low), >=, UB_METHOD_ERROR);
        g_assert_cmpfloat(width_of(headroom), <, exp(2 * UB_METHOD_ERROR) * 1.2);
    }
}

static void test_totals(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    ub_test_log_work(log, loop, plenty);
    UbEstimate estimate = estimate_of(log, loop);
    ub_assert_close(estimate.seconds, 1.2, rounding);
    ub_assert_close(estimate.counted_seconds, 1.2, rounding);
    ub_assert_close(estimate.bound_seconds, 0.4, rounding);
    ub_assert_close(estimate.loop_runs, 0.4 / (10 * UB_TEST_PRICE), rounding);
    g_assert_cmpint(estimate.counted_samples, ==, plenty.samples);
    g_assert_cmpint(estimate.windows, ==, plenty.windows);
}

static void test_stops_are_no_misses(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    log->stop_seconds = UB_TEST_SAMPLE / 4;
    ub_test_log_work(log, loop, (UbTestWork){1200, 60, .headroom = 1});
    ub_assert_close(headroom_of(log, loop).estimate, 1, rounding);
}

static void test_uncounted_time(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    for (int i = 0; i < 30; i++) {
        ub_test_log_work(log, loop, (UbTestWork){40, 1, .is_uncounted = true, .headroom = 3});
        ub_test_log_work(log, loop, (UbTestWork){20, 1, .headroom = 3});
        ub_test_log_work(log, loop, (UbTestWork){20, 1, .headroom = 3});
        ub_log_span(log, log->spans->len - 1)->runs[loop.anchor] = NAN;
    }
    UbEstimate estimate = estimate_of(log, loop);
    ub_assert_close(1 / estimate.ratio, 3, rounding);
    ub_assert_close(estimate.seconds, 2.4, rounding);
    ub_assert_close(estimate.counted_seconds, 0.6, 0.1);
}

static void test_nested_loops(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode outer = add_loop(log), inner = ub_test_add_inner_loop(log, outer);
    ub_test_log_work(log, outer, (UbTestWork){600, 30, .headroom = 1.5});
    add_to_windows(log, inner.frame, 5000, 50000);
    ub_test_log_work(log, inner, (UbTestWork){1200, 30, .headroom = 6});
    ub_assert_close(estimate_of(log, outer).seconds, 0.6, rounding);
    ub_assert_close(estimate_of(log, inner).seconds, 1.2, rounding);
    ub_assert_close(headroom_of(log, outer).estimate, 1.5, rounding);
    ub_assert_close(headroom_of(log, inner).estimate, 6, rounding);
}

static void test_callee_is_part_of_iteration(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    ub_test_log_work(log, loop, (UbTestWork){600, 30, .headroom = 6});
    double own = g_array_index(ub_log_window(log, 0)->parts, UbPart, 0).instructions;
    add_to_windows(log, ub_test_add_callee(log, loop.frame), 1, 2 * own);
    ub_assert_close(headroom_of(log, loop).estimate, 2, rounding);
}

static double headroom_by_turns(UbTestWork one, UbTestWork other) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    for (int i = 0; i < 100; i++) {
        ub_test_log_work(log, loop, one);
        ub_test_log_work(log, loop, other);
    }
    return headroom_of(log, loop).estimate;
}

/* The mean of the windows' times for an iteration would make the bound 25 times too long. */
static void test_uneven_iterations(void) {
    ub_assert_close(headroom_by_turns((UbTestWork){20, 1, .headroom = 2, .length = 1},
                                      (UbTestWork){20, 1, .headroom = 2, .length = 100}),
                    2, 0.05);
}

/* Half of the windows meet the slow iterations, which are a fifth of the work. Windows of equal
 * weight would give 1.07. */
static void test_slow_work_is_met_more_often(void) {
    ub_assert_close(headroom_by_turns((UbTestWork){20, 1, .headroom = 1, .length = 1},
                                      (UbTestWork){20, 1, .headroom = 4, .length = 10}),
                    2 / (1 + 0.25), 0.2);
}

/* The first phase has most windows, but must not set the price of the second. */
/* By chance, few windows meet the cheap iterations, which are nearly all that are counted. */
static void test_cheap_work_is_met_too_seldom(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    for (int i = 0; i < 2; i++) {
        ub_test_log_work(log, loop, (UbTestWork){400, 5, .headroom = 100, .length = 40});
        ub_test_log_work(log, loop, (UbTestWork){20, 1, .headroom = 1});
        ub_test_log_work(log, loop, (UbTestWork){180, 0, .headroom = 1});
        ub_test_log_work(log, loop, (UbTestWork){400, 5, .headroom = 100, .length = 40});
    }
    ub_assert_close(headroom_of(log, loop).estimate, 1000 / (200 + 8.0), 0.3);
}

static void test_phases(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    ub_test_log_work(log, loop, (UbTestWork){4800, 480, .headroom = 5, .length = 1});
    ub_test_log_work(log, loop, (UbTestWork){4800, 120, .headroom = 1, .length = 3});
    UbInterval headroom = headroom_of(log, loop);
    ub_assert_close(headroom.estimate, 2 / (0.2 + 1), 0.05);
    g_assert_cmpfloat(width_of(headroom), <, exp(2 * UB_METHOD_ERROR) * 1.2);
}

static void test_phase_that_is_rarely_counted(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    ub_test_log_work(log, loop, (UbTestWork){4800, 120, .headroom = 5});
    for (int i = 0; i < 120; i++) {
        ub_test_log_work(log, loop, (UbTestWork){10, 1, .headroom = 1});
        ub_test_log_samples(log, loop.frame, UB_USE_OWN, 30);
    }
    ub_assert_close(headroom_of(log, loop).estimate, 2 / (0.2 + 1), 0.05);
}

static void test_anchor_is_judged_by_later_windows(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode function = ub_test_add_code(log, UB_SCOPE_FUNCTION, UB_NONE);
    ub_test_log_work(log, function, (UbTestWork){2, 2, .is_uncounted = true, .length = 0.01});
    ub_log_anchor(log, function.anchor)->first_window = (int)log->windows->len;
    ub_test_log_work(log, function, plenty);
    ub_assert_close(headroom_of(log, function).estimate, plenty.headroom, rounding);
}

/* Too few windows for stretches, and most of them in a short first phase. */
static void test_early_windows_do_not_outweigh(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode function = ub_test_add_code(log, UB_SCOPE_FUNCTION, UB_NONE);
    ub_test_log_work(log, function, (UbTestWork){160, 16, .length = 1});
    ub_test_log_work(log, function, (UbTestWork){3200, 16, .length = 10});
    ub_assert_close(headroom_of(log, function).estimate, 1, 0.25);
}

static void test_finding_window_stands_for_rest(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode rest = ub_test_add_code(log, UB_SCOPE_REST, UB_NONE), loop = add_loop(log);
    ub_log_scope(log, loop.scope)->was_rest = true;
    ub_test_log_work(log, rest, (UbTestWork){200, .windows = 1});
    ub_test_log_work(log, loop, (UbTestWork){2, .windows = 1});
    ub_test_log_samples(log, rest.frame, UB_USE_OWN, 100);
    g_autoptr(UbSortedLog) apart = ub_sort_log(log, UB_CHOOSE_BEST);
    ub_assert_close(apart->windows[1].seconds_sampled, 2 * UB_TEST_SAMPLE, rounding);
    g_autofree bool *is_left_out = g_new0(bool, log->scopes->len);
    is_left_out[loop.scope] = true;
    g_autoptr(UbSortedLog) joined = ub_sort_log_without(apart, is_left_out);
    ub_assert_close(joined->windows[1].seconds_sampled, 152 * UB_TEST_SAMPLE, rounding);
}

static void test_ranks(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    for (int i = 0; i < 60; i++)
        ub_test_log_work(log, loop, (UbTestWork){40, 1, .rank = i % 2, .headroom = i % 2 ? 4 : 1});
    g_autoptr(UbSortedLog) sorted = ub_sort_log(log, UB_CHOOSE_BEST);
    ub_assert_close(1 / ub_estimate_scope(sorted, loop.scope, 0).ratio, 1, rounding);
    ub_assert_close(1 / ub_estimate_scope(sorted, loop.scope, 1).ratio, 4, rounding);
    ub_assert_close(ub_estimate_scope(sorted, loop.scope, 1).seconds, 1.2, rounding);
    ub_assert_close(1 / ub_estimate_scope(sorted, loop.scope, UB_ALL_RANKS).ratio, 1.6, rounding);
}

static void test_few_windows_are_less_certain(void) {
    g_assert_cmpfloat(width_of(headroom_of_work((UbTestWork){1200, 1, .headroom = 3})), >,
                      1.1 * width_of(headroom_of_work(plenty)));
}

/* Returns the sum of what the loop's samples add to its variance. */
static double variance_of_turns(int samples_per_turn, int other_seat) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log), other = add_loop(log);
    for (int i = 0; i < 1000; i++) {
        bool is_other = i / samples_per_turn % 2;
        ub_test_log_samples(log, is_other ? other.frame : loop.frame, UB_USE_OWN, 1);
        ub_log_sample(log, i)->seat = is_other ? other_seat : 0;
    }
    g_autoptr(UbSortedLog) sorted = ub_sort_log(log, UB_CHOOSE_BEST);
    double variance = 0;
    for (int i = 0; i < 1000; i++)
        variance += ub_log_sample(log, i)->frame == loop.frame ? sorted->variances[i] : 0;
    return variance / pow(UB_TEST_SAMPLE, 2);
}

/* Turns of two samples change owner as often as a coin does. */
static void test_sampling_variance(void) {
    ub_assert_close(variance_of_turns(2, 0), 1000 * 0.5 * 0.5, 0.01);
    g_assert_cmpfloat(variance_of_turns(500, 0), <, 2);
    g_assert_cmpfloat(variance_of_turns(2, 1), <, 2);
}

static void test_coverage(void) {
    enum { TRIALS = 300, WINDOWS = 16 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int covered = 0;
    double width = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(UbLog) log = ub_log_new();
        UbTestCode loop = add_loop(log);
        for (int i = 0; i < WINDOWS; i++) {
            double noise = g_rand_double_range(random, 0.6, 1.4);
            ub_test_log_work(log, loop,
                             (UbTestWork){20, 1, .headroom = 3, .twin = noise, .scout = noise});
        }
        UbInterval headroom = headroom_of(log, loop);
        covered += headroom.low <= 3 && 3 <= headroom.high;
        width += width_of(headroom) / TRIALS;
    }
    g_assert_cmpint(covered, >=, 0.9 * TRIALS);
    g_assert_cmpfloat(width, <, 2);
}

static void test_contradicted_twin(void) {
    ub_assert_close(headroom_of_work((UbTestWork){1200, 60, .twin = 0.4}).estimate, 1, rounding);
    ub_assert_close(headroom_of_work((UbTestWork){1200, 60, .twin = 2.5}).estimate, 1, rounding);
}

/* Either may be right: the scout had to count, and the twin may have been spared something. */
static void test_interval_holds_both_witnesses(void) {
    UbInterval headroom =
        headroom_of_work((UbTestWork){1200, 60, .has_inexact_scout = true, .twin = 0.85});
    ub_assert_close(headroom.estimate, 1 / 0.85, rounding);
    g_assert_cmpfloat(headroom.low, <=, 1);
}

/* The windows meet the tight loop in a fifth of their time, which is a quarter too seldom. By its
 * runs alone it would decide the whole. */
static void test_tight_anchor_does_not_outweigh(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode tight = ub_test_add_code(log, UB_SCOPE_REST, UB_NONE),
               other = ub_test_add_code(log, UB_SCOPE_REST, UB_NONE);
    for (int i = 0; i < 8; i++) {
        ub_test_log_work(log, tight, (UbTestWork){30, 1, .length = 1});
        ub_test_log_work(log, other, (UbTestWork){80, 4, .length = 500});
    }
    ub_assert_close(headroom_of(log, other).estimate, 1, 0.03);
}

static void test_short_turns_leave_doubt(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode outer = add_loop(log), inner = ub_test_add_inner_loop(log, outer);
    ub_test_log_work(log, outer, (UbTestWork){600, 30, .headroom = 8});
    add_to_windows(log, inner.frame, 1e5, 1e6);
    ub_test_log_work(log, inner, (UbTestWork){600, 30, .headroom = 1});
    g_assert_cmpfloat(headroom_of(log, outer).low, >, 6);
    for (guint i = 0; i < log->windows->len; i++)
        ub_log_window(log, i)->turns = 1000;
    g_assert_cmpfloat(headroom_of(log, outer).low, <, 1);
}

/* Its branches seem random, so its first replay counts. But the program is as fast as a later one.
 */
static void test_real_time_overrules_mispredictions(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    ub_test_log_work(log, loop, (UbTestWork){600, 30, .headroom = 0.6, .twin = NAN});
    g_assert_cmpfloat(headroom_of(log, loop).high, <, 0.75);
    for (guint i = 0; i < log->windows->len; i++) {
        UbPrice *price = &ub_log_window(log, i)->price;
        price->novelty = 1;
        price->learnt = 0.6 * price->fresh;
    }
    g_assert_cmpfloat(headroom_of(log, loop).high, >, 1);
    g_assert_cmpfloat(headroom_of(log, loop).high, <, 1.25);
}

static void test_frequent_stops_leave_doubt(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    ub_test_log_work(log, loop, (UbTestWork){600, 30, .headroom = 1, .twin = NAN});
    int runs = (int)g_array_index(ub_log_window(log, 0)->parts, UbPart, 0).runs;
    for (guint i = 0; i < log->windows->len; i++)
        ub_log_window(log, i)->stops = runs;
    g_assert_cmpfloat(headroom_of(log, loop).high, <, 1.2);
    for (guint i = 0; i < log->windows->len; i++)
        ub_log_window(log, i)->stops = 2 * runs;
    g_assert_cmpfloat(headroom_of(log, loop).low, <, 1.01);
    g_assert_cmpfloat(headroom_of(log, loop).high, >, 1.9);
}

static void test_window_that_misses_most_code(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_loop(log);
    ub_test_log_work(log, loop, (UbTestWork){50, 1, .headroom = 10});
    g_assert_cmpfloat(headroom_of(log, loop).low, >, 5);
    ub_test_log_samples(log, ub_test_add_callee(log, loop.frame), UB_USE_OWN, 200);
    g_assert_cmpfloat(headroom_of(log, loop).low, <, 1);
}

static UbInterval headroom_of_cold_code(double by_learnt, double fresh_over_learnt) {
    return ub_headroom_of(&(UbEstimate){.ratio = 1 / by_learnt,
                                        .variance = 0.01,
                                        .windows = 50,
                                        .doubt.of_coldness = log(fresh_over_learnt)});
}

static void test_cold_code(void) {
    UbInterval between_passes = headroom_of_cold_code(8, 4);
    ub_assert_close(between_passes.estimate, 4, rounding);
    g_assert_cmpfloat(between_passes.low, <, 2);
    g_assert_cmpfloat(between_passes.high, >, 8);

    UbInterval from_real_time = headroom_of_cold_code(1.44, 4);
    ub_assert_close(from_real_time.estimate, 1.2, rounding);
    ub_assert_close(from_real_time.low, 1, rounding);
    g_assert_cmpfloat(from_real_time.high, >, 1.44);

    ub_assert_close(headroom_of_cold_code(0.5, 4).estimate, 0.5, rounding);
}

static UbEstimate member(double seconds, double headroom) {
    return (UbEstimate){seconds, seconds, seconds / headroom,
                        .counted_samples = (int)(seconds / UB_TEST_SAMPLE), .windows = 1};
}

static void test_pool(void) {
    const UbEstimate alike[] = {member(1, 2), member(3, 2), {.seconds = 4}};
    UbEstimate pool = ub_estimate_pool(alike, G_N_ELEMENTS(alike));
    ub_assert_close(pool.ratio, 0.5, rounding);
    ub_assert_close(pool.seconds, 8, rounding);

    const UbEstimate unlike[] = {member(1, 1), member(3, 3), {.seconds = 4}};
    UbEstimate mixed = ub_estimate_pool(unlike, G_N_ELEMENTS(unlike));
    /* Where all were counted, their differences leave nothing open. */
    ub_assert_close(ub_estimate_pool(unlike, 2).variance, pool.variance, rounding);
    ub_assert_close(mixed.ratio, 0.5, rounding);
    g_assert_cmpfloat(pool.variance, >, 0);
    g_assert_cmpfloat(mixed.variance, >, 100 * pool.variance);

    g_assert_true(isnan(ub_estimate_pool(alike, 1).ratio));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/estimate/owners", test_owners);
    g_test_add_func("/estimate/deep-stack", test_deep_stack);
    g_test_add_func("/estimate/later-scope-takes-window", test_later_scope_takes_window);
    g_test_add_func("/estimate/shared-anchor-is-dropped", test_shared_anchor_is_dropped);
    g_test_add_func("/estimate/piece-that-starts-before-loop", test_piece_that_starts_before_loop);
    g_test_add_func("/estimate/true-headroom", test_true_headroom);
    g_test_add_func("/estimate/totals", test_totals);
    g_test_add_func("/estimate/stops-are-no-misses", test_stops_are_no_misses);
    g_test_add_func("/estimate/uncounted-time", test_uncounted_time);
    g_test_add_func("/estimate/nested-loops", test_nested_loops);
    g_test_add_func("/estimate/callee-is-part-of-iteration", test_callee_is_part_of_iteration);
    g_test_add_func("/estimate/uneven-iterations", test_uneven_iterations);
    g_test_add_func("/estimate/slow-work-is-met-more-often", test_slow_work_is_met_more_often);
    g_test_add_func("/estimate/cheap-work-is-met-too-seldom", test_cheap_work_is_met_too_seldom);
    g_test_add_func("/estimate/phases", test_phases);
    g_test_add_func("/estimate/phase-that-is-rarely-counted", test_phase_that_is_rarely_counted);
    g_test_add_func("/estimate/anchor-is-judged-by-later-windows",
                    test_anchor_is_judged_by_later_windows);
    g_test_add_func("/estimate/early-windows-do-not-outweigh", test_early_windows_do_not_outweigh);
    g_test_add_func("/estimate/finding-window-stands-for-rest",
                    test_finding_window_stands_for_rest);
    g_test_add_func("/estimate/ranks", test_ranks);
    g_test_add_func("/estimate/few-windows-are-less-certain", test_few_windows_are_less_certain);
    g_test_add_func("/estimate/sampling-variance", test_sampling_variance);
    g_test_add_func("/estimate/coverage", test_coverage);
    g_test_add_func("/estimate/contradicted-twin", test_contradicted_twin);
    g_test_add_func("/estimate/interval-holds-both-witnesses", test_interval_holds_both_witnesses);
    g_test_add_func("/estimate/tight-anchor-does-not-outweigh",
                    test_tight_anchor_does_not_outweigh);
    g_test_add_func("/estimate/frequent-stops-leave-doubt", test_frequent_stops_leave_doubt);
    g_test_add_func("/estimate/real-time-overrules-mispredictions",
                    test_real_time_overrules_mispredictions);
    g_test_add_func("/estimate/short-turns-leave-doubt", test_short_turns_leave_doubt);
    g_test_add_func("/estimate/window-that-misses-most-code", test_window_that_misses_most_code);
    g_test_add_func("/estimate/cold-code", test_cold_code);
    g_test_add_func("/estimate/pool", test_pool);
    return g_test_run();
}
