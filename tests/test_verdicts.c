/* Statistics and verdicts, from made-up records. */
#include <math.h>

#include "runner/compare/profile.h"
#include "runner/judge/headroom.h"
#include "runner/judge/judge.h"
#include "tests/support/records.h"
#include "tests/support/support.h"

#define assert_near(value, expected) g_assert_cmpfloat_with_epsilon(value, expected, 1e-3)

static void test_thresholds(void) {
    const struct {
        double headroom;
        bool partial;
        UbVerdict verdict;
    } cases[] = {
        {0.9, false, UB_VERDICT_CPU},     {1.19, false, UB_VERDICT_CPU},
        {1.21, false, UB_VERDICT_MIXED},  {1.49, false, UB_VERDICT_MIXED},
        {1.51, false, UB_VERDICT_MEMORY}, {1.0, true, UB_VERDICT_UNKNOWN},
        {1.4, true, UB_VERDICT_UNKNOWN},  {3.0, true, UB_VERDICT_MEMORY},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(UbResult) result = ub_test_result(1);
        UbLoopResult *loop = ub_test_add_loop(result, "kernel", 1, cases[i].headroom);
        loop->partial = cases[i].partial;
        ub_judge(result);
        g_assert_cmpint(loop->verdict, ==, cases[i].verdict);
        g_assert_cmpint(loop->reason != NULL, ==, loop->verdict == UB_VERDICT_UNKNOWN);
        g_assert_false(loop->borderline);
        assert_near(loop->headroom.estimate, cases[i].headroom);
    }
}

static void test_unfaithful_twin(void) {
    g_autoptr(UbResult) result = ub_test_result(1);
    const UbLoopResult *loop = ub_test_add_loop(result, "kernel", 1, 0.5);
    ub_judge(result);
    g_assert_cmpint(loop->verdict, ==, UB_VERDICT_UNKNOWN);
    ub_assert_contains(loop->reason, "unfaithful twin: it takes 2.0x");
    assert_near(loop->headroom.estimate, 0.5);
    g_assert_true(isnan(result->headroom));
}

static void test_data_in_l1(void) {
    const double measured[] = {0.5, 1.1, 1.8}, reported[] = {1, 1.1, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(measured); i++) {
        g_autoptr(UbResult) result = ub_test_result(1);
        UbLoopResult *loop = ub_test_add_loop(result, "kernel", 1, measured[i]);
        loop->stays_in_l1 = true;
        ub_judge(result);
        g_assert_cmpint(loop->verdict, ==, UB_VERDICT_CPU);
        assert_near(loop->headroom.estimate, reported[i]);
    }
}

static void test_too_few_samples(void) {
    g_autoptr(UbResult) result = ub_test_result(1);
    const UbLoopResult *cold = ub_test_add_loop(result, "cold", 0.004, 2);
    const UbLoopResult *never_twinned = ub_test_add_loop(result, "hot", 0.5, INFINITY);
    ub_judge(result);
    g_assert_cmpstr(cold->reason, ==, "too few samples: 12 in the loop, 6 in its twin");
    ub_assert_contains(never_twinned->reason, "0 in its twin");
    g_assert_true(isnan(never_twinned->headroom.estimate));
    g_assert_false(ub_is_settled(result));
}

/* The residuals are -0.1, 0 and 0.1, and Student's t for 2 degrees of freedom is 4.303. */
static void test_interval_from_scatter(void) {
    g_autoptr(UbResult) result = ub_test_result(2);
    UbLoopResult *loop = ub_test_add_loop(result, "kernel", 1.6, 1.6);
    UB_TEST_SET_TIMES(loop, UB_TIME_ORIGINAL, 1.5, 1.6, 1.7);
    ub_judge(result);
    double error = 4.3027 * 0.1 / sqrt(3) / 1.6;
    assert_near(loop->headroom.low, 1.6 / exp(error));
    assert_near(loop->headroom.high, 1.6 * exp(error));
    g_assert_cmpint(loop->verdict, ==, UB_VERDICT_MEMORY);
    g_assert_true(loop->borderline);
    g_assert_false(ub_is_settled(result));
}

static void test_too_noisy(void) {
    g_autoptr(UbResult) result = ub_test_result(3);
    UbLoopResult *loop = ub_test_add_loop(result, "kernel", 2, 2);
    UB_TEST_SET_TIMES(loop, UB_TIME_ORIGINAL, 1, 2, 3);
    ub_judge(result);
    g_assert_cmpint(loop->verdict, ==, UB_VERDICT_UNKNOWN);
    ub_assert_contains(loop->reason, "too noisy");
}

static void test_one_block(void) {
    g_autoptr(UbResult) result = ub_test_result(1);
    UbLoopResult *loop = ub_test_add_loop(result, "kernel", 1, 4);
    g_array_set_size(loop->blocks, 1);
    assert_near(ub_estimate_headroom(loop).high, 4 * exp(0.1));
}

static void test_drift_cancels(void) {
    g_autoptr(UbResult) result = ub_test_result(2);
    UbLoopResult *loop = ub_test_add_loop(result, "kernel", 1, 1);
    UB_TEST_SET_TIMES(loop, UB_TIME_ORIGINAL, 2.0, 1.0, 1.4);
    UB_TEST_SET_TIMES(loop, UB_TIME_BOUND, 1.0, 1.8, 1.2);
    UB_TEST_SET_TIMES(loop, UB_TIME_BESIDE, 1.0, 1.8, 1.2);
    UbInterval headroom = ub_estimate_headroom(loop);
    assert_near(headroom.estimate, 1);
    assert_near(headroom.low, 1);
    assert_near(headroom.high, 4.4 / 4);
}

static void test_disturbed_loop(void) {
    g_autoptr(UbResult) result = ub_test_result(2);
    UbLoopResult *loop = ub_test_add_loop(result, "kernel", 1, 5);
    UB_TEST_SET_TIMES(loop, UB_TIME_BESIDE, 0.21, 0.2, 0.22);
    assert_near(ub_estimate_headroom(loop).estimate, 5);

    g_array_set_size(loop->blocks, 1);
    ub_judge(result);
    assert_near(loop->headroom.high, 5);
    g_assert_cmpint(loop->verdict, ==, UB_VERDICT_UNKNOWN);
}

static UbSampledTime *owner_by_twin(const UbSample *sample, void *times) {
    return &((UbSampledTime *)times)[sample->twin ? UB_TIME_BOUND : UB_TIME_ORIGINAL];
}

static UbInterval sample_one_run(GRand *random, double twin_share, UbLoopResult *loop) {
    static const UbLinkedTwin twin;
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(UbSample));
    g_array_set_size(loop->blocks, 0);
    g_array_set_size(loop->blocks, 3);
    for (guint block = 0; block < loop->blocks->len; block++) {
        g_array_set_size(samples, 0);
        for (int i = 0; i < 100; i++) {
            UbSample sample = {.twin = g_rand_double(random) < twin_share ? &twin : NULL,
                               .seconds = 1e-3};
            g_array_append_val(samples, sample);
        }
        ub_profile_tally(&(UbProfile){.samples = samples}, owner_by_twin,
                         g_array_index(loop->blocks, UbTimeBlock, block).times);
    }
    return ub_estimate_headroom(loop);
}

static void test_coverage(void) {
    enum { TRIALS = 1000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(UbResult) result = ub_test_result(1);
    UbLoopResult *loop = ub_result_add_loop(result);
    int covered = 0;
    double spread = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        UbInterval headroom = sample_one_run(random, 0.25, loop);
        covered += headroom.low <= 3 && 3 <= headroom.high;
        spread += headroom.high / headroom.low / TRIALS;
    }
    g_assert_cmpint(covered, >=, 0.95 * TRIALS);
    g_assert_cmpfloat(spread, <, 4);
}

static void test_account(void) {
    g_autoptr(UbResult) result = ub_test_result(10);
    result->kernel_seconds = 1;
    ub_test_add_refused_loop(result, "counting", 0.5, NULL)->method = UB_METHOD_STATIC;
    ub_test_add_loop(result, "slow twin", 2, 0.9);
    ub_test_add_loop(result, "stream", 5, 5);
    ub_test_add_refused_loop(result, "reading", 1, "makes system calls");
    ub_judge(result);
    assert_near(result->time.judged, 0.75);
    assert_near(result->time.unknown, 0.1);
    assert_near(result->time.kernel, 0.1);
    assert_near(result->time.outside_loops, 0.05);
    assert_near(result->headroom, 10.0 / 6);
    const UbLoopResult *hottest = result->loops->pdata[0], *coldest = result->loops->pdata[3];
    g_assert_cmpstr(hottest->function, ==, "stream");
    assert_near(hottest->gain_seconds, 4);
    g_assert_cmpint(coldest->verdict, ==, UB_VERDICT_CPU);

    g_assert_true(ub_is_settled(result));
    result->runs = 2;
    g_assert_false(ub_is_settled(result));
}

static void test_empty_account(void) {
    g_autoptr(UbResult) result = ub_test_result(0);
    const UbLoopResult *loop = ub_test_add_refused_loop(result, "kernel", 0, NULL);
    ub_judge(result);
    assert_near(result->time.outside_loops, 1);
    assert_near(result->time.judged + result->time.unknown + result->time.kernel, 0);
    g_assert_nonnull(loop->reason);
}

static UbInterval headroom_of_stretches(const double *bounds, guint count) {
    g_autoptr(UbResult) result = ub_test_result(count);
    UbLoopResult *loop = ub_result_add_loop(result);
    loop->iteration_seconds = 1e-9;
    ub_test_set_times(loop, UB_TIME_BOUND, bounds, count);
    for (guint i = 0; i < count; i++)
        g_array_index(loop->blocks, UbTimeBlock, i).times[UB_TIME_ORIGINAL].seconds = 1;
    return ub_estimate_headroom(loop);
}

static void test_phases(void) {
    const double phases[] = {0.1, 0.1, 0.1, 0.1, 0.6, 1, 1, 1};
    UbInterval headroom = headroom_of_stretches(phases, G_N_ELEMENTS(phases));
    assert_near(headroom.estimate, 2);
    g_assert_cmpfloat(headroom.high / headroom.low, <, 1.1);

    const double noise[] = {0.1, 1, 0.1, 0.6, 1, 0.1, 1, 0.1};
    headroom = headroom_of_stretches(noise, G_N_ELEMENTS(noise));
    g_assert_cmpfloat(headroom.high / headroom.low, >, 2);
}

static void test_coverage_of_stretches(void) {
    enum { TRIALS = 1000, STRETCHES = 24 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int covered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double bounds[STRETCHES];
        for (int i = 0; i < STRETCHES; i++)
            bounds[i] = (i < STRETCHES / 2 ? 0.2 : 0.8) * g_rand_double_range(random, 0.85, 1.15);
        UbInterval headroom = headroom_of_stretches(bounds, STRETCHES);
        covered += headroom.low <= 2 && 2 <= headroom.high;
    }
    g_assert_cmpint(covered, >=, 0.93 * TRIALS);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/verdicts/thresholds", test_thresholds);
    g_test_add_func("/verdicts/unfaithful-twin", test_unfaithful_twin);
    g_test_add_func("/verdicts/data-in-l1", test_data_in_l1);
    g_test_add_func("/verdicts/too-few-samples", test_too_few_samples);
    g_test_add_func("/verdicts/interval-from-scatter", test_interval_from_scatter);
    g_test_add_func("/verdicts/too-noisy", test_too_noisy);
    g_test_add_func("/verdicts/one-block", test_one_block);
    g_test_add_func("/verdicts/drift-cancels", test_drift_cancels);
    g_test_add_func("/verdicts/disturbed-loop", test_disturbed_loop);
    g_test_add_func("/verdicts/coverage", test_coverage);
    g_test_add_func("/verdicts/account", test_account);
    g_test_add_func("/verdicts/empty-account", test_empty_account);
    g_test_add_func("/verdicts/phases", test_phases);
    g_test_add_func("/verdicts/coverage-of-stretches", test_coverage_of_stretches);
    return g_test_run();
}
