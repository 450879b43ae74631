/* Verdicts and reasons, from made-up records. */
#include <math.h>

#include "runner/judge/judge.h"
#include "tests/support/records.h"
#include "tests/support/support.h"

#define assert_near(value, expected) ub_assert_near(value, expected, 1e-3)

static void assert_reason(const UbLoopResult *loop, const char *expected) {
    g_autofree char *sentence = ub_entry_reason(loop);
    g_assert_cmpstr(sentence, ==, expected);
}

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
        g_assert_cmpint(loop->reason != UB_REASON_NONE, ==, loop->verdict == UB_VERDICT_UNKNOWN);
        g_assert_false(loop->borderline);
        assert_near(loop->headroom.estimate, cases[i].headroom);
    }
}

static void test_unfaithful_twin(void) {
    g_autoptr(UbResult) result = ub_test_result(1);
    const UbLoopResult *loop = ub_test_add_loop(result, "kernel", 1, 0.5);
    ub_judge(result);
    g_assert_cmpint(loop->verdict, ==, UB_VERDICT_UNKNOWN);
    assert_reason(loop, "unfaithful twin: it takes 2.0x the time of the loop");
    assert_near(loop->headroom.estimate, 0.5);
    g_assert_true(isnan(result->headroom.estimate));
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
    assert_reason(cold, "too few samples: 12 in the loop, 6 in its twin");
    ub_assert_contains(never_twinned->reason_detail, "0 in its twin");
    g_assert_true(isnan(never_twinned->headroom.estimate));
    g_assert_false(ub_is_settled(result));
}

/* The residuals are -0.1, 0 and 0.1, and Student's t for 2 degrees of freedom is 4.303. */
static void test_interval_from_scatter(void) {
    g_autoptr(UbResult) result = ub_test_result(2);
    UbLoopResult *loop = ub_test_add_loop(result, "kernel", 1.6, 1.6);
    ub_test_remeasure(loop, 1.6, 0.1 / 1.6);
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
    ub_test_remeasure(loop, 2, 0.5);
    ub_judge(result);
    g_assert_cmpint(loop->verdict, ==, UB_VERDICT_UNKNOWN);
    g_assert_cmpint(loop->reason, ==, UB_REASON_TOO_NOISY);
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
    assert_near(result->headroom.low, 10.0 / 6);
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
    g_assert_cmpint(loop->reason, ==, UB_REASON_NOT_MEASURED);
}

static void test_reasons_round_trip(void) {
    const char *const details[] = {NULL, "3 of: them"};
    g_autoptr(UbResult) result = ub_test_result(1);
    UbLoopResult *loop = ub_result_add_loop(result);
    for (UbReason reason = UB_REASON_NONE + 1; reason < UB_REASON_COUNT; reason++)
        for (size_t i = 0; i < G_N_ELEMENTS(details); i++) {
            g_autofree char *sentence = ub_reason_sentence(reason, details[i]);
            ub_set_reason_sentence(loop, sentence);
            assert_reason(loop, sentence);
            bool is_alone = g_strcmp0(sentence, details[i]) == 0;
            g_assert_cmpint(loop->reason, ==, is_alone ? UB_REASON_OTHER : reason);
        }
    ub_set_reason_sentence(loop, "makes system calls now and then");
    assert_reason(loop, "makes system calls now and then");

    g_autoptr(GError) error = NULL;
    g_assert_false(ub_refuse(&error, UB_REASON_SPINS));
    g_assert_error(error, UB_REASON_ERROR, UB_REASON_SPINS);
    g_assert_cmpstr(error->message, ==, "waits for another thread");
}

static void test_judging_again(void) {
    g_autoptr(UbResult) result = ub_test_result(3);
    UbLoopResult *noisy = ub_test_add_loop(result, "noisy", 2, 2);
    UbLoopResult *doubted = ub_test_add_loop(result, "doubted", 1, 3);
    noisy->measured = (UbInterval){2, 1, 4};
    ub_set_reason(doubted, UB_REASON_UNCONFIRMED, NULL);
    ub_judge(result);
    g_assert_cmpint(noisy->reason, ==, UB_REASON_TOO_NOISY);
    noisy->measured = (UbInterval){2, 1.8, 2.2};
    ub_judge(result);
    g_assert_cmpint(noisy->verdict, ==, UB_VERDICT_MEMORY);
    g_assert_cmpint(doubted->reason, ==, UB_REASON_UNCONFIRMED);
    g_assert_cmpint(doubted->verdict, ==, UB_VERDICT_UNKNOWN);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/verdicts/thresholds", test_thresholds);
    g_test_add_func("/verdicts/unfaithful-twin", test_unfaithful_twin);
    g_test_add_func("/verdicts/data-in-l1", test_data_in_l1);
    g_test_add_func("/verdicts/too-few-samples", test_too_few_samples);
    g_test_add_func("/verdicts/interval-from-scatter", test_interval_from_scatter);
    g_test_add_func("/verdicts/too-noisy", test_too_noisy);
    g_test_add_func("/verdicts/account", test_account);
    g_test_add_func("/verdicts/empty-account", test_empty_account);
    g_test_add_func("/verdicts/reasons-round-trip", test_reasons_round_trip);
    g_test_add_func("/verdicts/judging-again", test_judging_again);
    return g_test_run();
}
