/* Limits, causes, advice and their reports, from made-up records. */
#include <math.h>

#include "runner/cli/run_next.h"
#include "runner/judge/judge.h"
#include "runner/report/result_text.h"
#include "runner/report/terminal.h"
#include "runner/result/result_json.h"
#include "tests/support/diagnosed.h"
#include "tests/support/records.h"
#include "tests/support/support.h"

static const double nano = 1e-9, kibi = 1024, mebi = 1024 * 1024;

static void test_shares(void) {
    g_auto(UbTestCase) c = ub_test_case(4);
    UbArrayResult *untimed = ub_test_add_stream(&c, "untimed", NAN),
                  *half = ub_test_add_stream(&c, "half", 3);
    UbArrayResult *all = ub_test_add_stream(&c, "all", 7),
                  *more = ub_test_add_stream(&c, "more", 9);
    ub_test_explain(&c);
    g_assert_true(isnan(untimed->stall_share));
    ub_assert_near(half->stall_share, 0.5, 1e-6);
    g_assert_cmpfloat(all->stall_share, ==, 1);
    UbArrayResult *order[] = {more, all, half, untimed};
    g_assert_cmpmem(c.why->arrays->pdata, c.why->arrays->len * sizeof(void *), order, sizeof order);
}

static void test_shares_without_headroom(void) {
    g_auto(UbTestCase) c = ub_test_case(1.02);
    UbArrayResult *noisy = ub_test_add_stream(&c, "noisy", 0.1),
                  *busy = ub_test_add_scattered(&c, "busy", 0);
    ub_assert_outcome(&c, "throughput:");
    g_assert_true(isnan(noisy->stall_share));
    g_assert_true(c.why->arrays->pdata[0] == busy);
}

static void test_causes(void) {
    g_auto(UbTestCase) c = ub_test_case(4);
    UbArrayResult *small = ub_test_add_stream(&c, "small", 0),
                  *once = ub_test_add_stream(&c, "once", 1);
    UbArrayResult *often = ub_test_add_stream(&c, "often", 1),
                  *paged = ub_test_add_column(&c, "paged", 1);
    UbArrayResult *crowded = ub_test_add_column(&c, "crowded", 1),
                  *unseen = ub_test_add_stream(&c, "unseen", 1);
    small->footprint = 4 * kibi;
    once->footprint = 8e8;
    crowded->set_share = 1.0 / 64;
    unseen->footprint = NAN;
    ub_test_explain(&c);
    g_assert_cmpstr(ub_cause_name(small), ==, "none");
    g_assert_cmpstr(ub_cause_name(once), ==, "first-use");
    g_assert_cmpstr(ub_cause_name(often), ==, "capacity");
    g_assert_cmpstr(ub_cause_name(paged), ==, "tlb");
    g_assert_cmpstr(ub_cause_name(crowded), ==, "conflict");
    g_assert_null(ub_cause_name(unseen));
    c.loop->trip_count = 1e5;
    ub_test_explain(&c);
    g_assert_cmpstr(ub_cause_name(crowded), ==, "tlb");
    c.loop->trip_count = 500;
    ub_test_explain(&c);
    g_assert_cmpstr(ub_cause_name(paged), ==, "capacity");
}

static void test_streams(void) {
    g_auto(UbTestCase) c = ub_test_case(4);
    UbArrayResult *b = ub_test_add_stream(&c, "b", 4), *a = ub_test_add_stream(&c, "a", 3);
    ub_assert_outcome(&c, "bandwidth: narrow");
    g_assert_true(c.why->limit_is_timed);
    ub_assert_contains(ub_test_best_advice(&c)->text,
                       "solver.c:12: store b and the loop's other arrays in a type");
    ub_assert_contains(ub_test_best_advice(&c)->text, "80% of the memory's bandwidth");
    ub_assert_near(ub_test_best_advice(&c)->most_gain, 1.6, 1e-6);
    /* Repeating the sweep is no reason to tile it. */
    a->outer_stride = b->outer_stride = 0;
    ub_assert_outcome(&c, "bandwidth: narrow");
}

static void test_matrix_product(void) {
    g_auto(UbTestCase) c = ub_test_case(4);
    ub_test_add_stream(&c, "b", 6);
    ub_test_add_stream(&c, "c", 0)->outer_stride = 0;
    c.why->iterations = 8e9;
    c.why->trials[UB_TRIAL_IN_L2] = 1.25;
    ub_assert_outcome(&c, "bandwidth: tile");
    ub_assert_near(ub_test_best_advice(&c)->most_gain, 3.2, 1e-6);
    ub_assert_contains(ub_test_best_advice(&c)->text, "176 by 176 elements fit the 1024 KiB of L2");
    c.why->trials[UB_TRIAL_IN_L2] = 3.9;
    ub_assert_outcome(&c, "bandwidth: tile");
    ub_assert_contains(ub_test_best_advice(&c)->text, "32 KiB of L1");
}

static void test_columns(void) {
    g_auto(UbTestCase) c = ub_test_case(8);
    ub_test_add_column(&c, "a", 10);
    ub_assert_outcome(&c, "stride: interchange");
    ub_test_add_stream(&c, "transposed", 0.1);
    ub_assert_outcome(&c, "stride: tile");
}

static void test_crowded_column(void) {
    g_auto(UbTestCase) c = ub_test_case(8);
    ub_test_add_column(&c, "a", 14.5)->set_share = 1.0 / 64;
    ub_assert_outcome(&c, "conflict: pad interchange");
}

static void test_crowded_streams(void) {
    g_auto(UbTestCase) c = ub_test_case(4);
    UbArrayResult *a = ub_test_add_stream(&c, "a", 6);
    a->shares_sets_with = g_strdup("rival");
    a->set_sharers = 8;
    ub_assert_outcome(&c, "bandwidth: narrow");
    a->set_sharers = 9;
    ub_assert_outcome(&c, "conflict: pad");
    ub_assert_contains(ub_test_best_advice(&c)->text, "a and rival are among 9 streams");
}

static void test_structure(void) {
    g_auto(UbTestCase) c = ub_test_case(4);
    UbArrayResult *particles = ub_test_add_column(&c, "particles", 6);
    particles->stride = 128;
    particles->outer_stride = NAN;
    ub_assert_outcome(&c, "stride: split");
    ub_assert_near(ub_test_best_advice(&c)->most_gain, 8 / 2.75, 1e-6);
}

static void test_sharing(void) {
    g_auto(UbTestCase) c = ub_test_case(5);
    UbArrayResult *stream = ub_test_add_stream(&c, "input", 1),
                  *counts = ub_test_add_stream(&c, "counts", NAN);
    counts->footprint = 64;
    counts->sharing = UB_SHARING_FALSE;
    ub_assert_outcome(&c, "sharing: pad");
    g_assert_true(c.why->arrays->pdata[0] == counts);
    ub_assert_near(counts->sharing_seconds, 7 * nano, 1e-15);
    counts->sharing = UB_SHARING_TRUE;
    ub_assert_outcome(&c, "sharing: privatise");
    stream->stall_seconds = 7 * nano;
    ub_assert_outcome(&c, "bandwidth: narrow");
    stream->stall_seconds = NAN;
    ub_assert_outcome(&c, "bandwidth: narrow");
    counts->sharing = UB_SHARING_NONE;
    stream->stall_seconds = 0;
    stream->new_lines = 0.001;
    ub_assert_outcome(&c, "unknown:");
}

static void test_latency(void) {
    g_auto(UbTestCase) c = ub_test_case(10);
    ub_test_add_stream(&c, "index", 1);
    UbArrayResult *b = ub_test_add_scattered(&c, "b", 17);
    ub_assert_outcome(&c, "latency: prefetch huge-pages");
    ub_assert_contains(ub_test_best_advice(&c)->text, "prefetch b about 41 iterations ahead");
    b->pattern = UB_PATTERN_CHAINED;
    ub_assert_outcome(&c, "latency: reorder huge-pages");
    b->footprint = 4 * mebi;
    ub_assert_outcome(&c, "latency: reorder");
}

static void test_trials(void) {
    g_auto(UbTestCase) c = ub_test_case(1);
    c.why->trials[UB_TRIAL_NO_REDUCTIONS] = 0.9;
    ub_assert_outcome(&c, "throughput:");
    c.why->trials[UB_TRIAL_NO_REDUCTIONS] = 0.5;
    ub_assert_outcome(&c, "dependence: interleave");
    c.why->has_reduction = true;
    ub_assert_outcome(&c, "dependence: accumulators");
    c.why->trials[UB_TRIAL_NO_DIVISIONS] = 0.4;
    ub_assert_outcome(&c, "divider: remove-division accumulators");
    c.why->trials[UB_TRIAL_LEARNT_BRANCHES] = 0.25;
    ub_assert_outcome(&c, "branches: remove-branch remove-division accumulators");
    g_assert_true(c.why->limit_is_timed && ub_test_best_advice(&c)->is_timed);
    ub_assert_near(ub_test_best_advice(&c)->most_gain, 4, 1e-6);
}

static void test_latency_table(void) {
    g_auto(UbTestCase) c = ub_test_case(1);
    c.why->divider_cycles = 5;
    ub_assert_outcome(&c, "divider: remove-division");
    g_assert_false(c.why->limit_is_timed);
    c.why->trials[UB_TRIAL_NO_DIVISIONS] = 1;
    ub_assert_outcome(&c, "throughput:");
    c.why->chain_cycles = 6;
    c.why->trials[UB_TRIAL_NO_REDUCTIONS] = 1;
    ub_assert_outcome(&c, "dependence: interleave");
    c.why->has_reduction = true;
    ub_assert_outcome(&c, "throughput:");
}

static void test_mixed(void) {
    g_auto(UbTestCase) c = ub_test_case(1.3);
    ub_test_add_stream(&c, "b", 0.5);
    c.why->has_reduction = true;
    c.why->trials[UB_TRIAL_NO_REDUCTIONS] = 0.8;
    ub_assert_outcome(&c, "bandwidth: accumulators narrow");
    c.why->trials[UB_TRIAL_NO_REDUCTIONS] = 0.4;
    ub_assert_outcome(&c, "dependence: accumulators narrow");
}

static void test_throughput(void) {
    g_auto(UbTestCase) c = ub_test_case(1);
    c.why->float_operations = 2;
    c.why->balance = 2;
    ub_assert_outcome(&c, "throughput: vectorise");
    ub_assert_near(ub_test_best_advice(&c)->most_gain, 4, 1e-6);
    c.why->has_vector_arithmetic = true;
    c.why->reusable_loads = 1;
    c.why->jam_factor = 4;
    c.why->balance_after_jam = 1.25;
    ub_assert_outcome(&c, "throughput: unroll-and-jam scalar-replacement");
    ub_assert_contains(ub_test_best_advice(&c)->text, "legal");
}

static void test_unknown(void) {
    g_auto(UbTestCase) without_arrays = ub_test_case(4);
    ub_assert_outcome(&without_arrays, "unknown:");
    g_auto(UbTestCase) c = ub_test_case(1);
    c.why->chain_cycles = NAN;
    ub_assert_outcome(&c, "unknown:");
    c.why->trials[UB_TRIAL_NO_DIVISIONS] = 0.1;
    c.loop->partial = true;
    ub_assert_outcome(&c, "unknown:");
}

static void test_text(void) {
    g_auto(UbTestCase) c = ub_test_case(4);
    g_autofree char *long_name = g_strnfill(150, '\033');
    ub_test_add_stream(&c, "b", 3);
    UbArrayResult *hostile = ub_test_add_column(&c, long_name, 2);
    hostile->set_sharers = 12;
    hostile->shares_sets_with = g_strdup(long_name);
    c.why->balance = 3;
    for (int trial = 0; trial < UB_TRIAL_COUNT; trial++)
        c.why->trials[trial] = 1.5;
    ub_test_explain(&c);
    g_autofree char *text = ub_result_to_text(c.result, false);
    ub_assert_contains(text, "Limit      bandwidth (timed)");
    ub_assert_contains(text, "in L2 3.00");
    ub_assert_contains(text, "the machine's is 0.05");
    ub_assert_contains(text, "cost about 6% in time (model)");
    ub_assert_contains(text, "0.38 s    50%         8 B   32.0 MiB      100%  capacity\n");
    ub_assert_contains(text, "need not add up");
    ub_assert_contains(text, "1. solver.c:12: store b");
    ub_assert_lacks(text, "\033");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_assert_cmpint(ub_text_width(*line), <=, UB_TERMINAL_COLUMNS);
}

static void test_json(void) {
    g_auto(UbTestCase) c = ub_test_case(4);
    ub_test_add_stream(&c, "b", 3);
    c.why->balance = 3;
    c.why->trials[UB_TRIAL_IN_L2] = 1.5;
    ub_test_add_loop(c.result, "plain", 0.1, 2);
    ub_test_explain(&c);
    json_auto_t *json = ub_result_to_json(c.result);
    const char *limit = NULL, *name = NULL, *kind = NULL;
    double share = 0, balance = 0, gain = 0, in_l2 = 0;
    int status = json_unpack(
        json, "{s{} s[{ss s[{ss sf}] sf s[{ss sf}] s{s{sf sn}}} {sn s[!] sn s[!]}]}", "machine",
        "loops", "limit", &limit, "arrays", "name", &name, "stall_share", &share, "balance",
        &balance, "advice", "kind", &kind, "most_gain", &gain, "evidence", "trials", "in_l2",
        &in_l2, "in_l3", "limit", "arrays", "balance", "advice");
    g_assert_cmpint(status, ==, 0);
    g_autofree char *values =
        g_strdup_printf("%s %s %g %g %s %g %g", limit, name, share, balance, kind, gain, in_l2);
    g_assert_cmpstr(values, ==, "bandwidth b 0.5 3 narrow 1.6 1.5");
}

static void assert_next(UbResult *result, const UbRunOptions *options, const char *expected) {
    ub_judge(result);
    g_autofree char *next = ub_suggest_next_run(result, options);
    g_assert_cmpstr(next, ==, expected);
}

static void test_next(void) {
    g_autoptr(UbResult) result = ub_test_result(4);
    UbRunOptions options = {.words = (char *[]){"./solver", "a b", "$x", "", "it's\n", NULL}};
    ub_test_add_refused_loop(result, "read", 1, "makes system calls");
    assert_next(result, &options, NULL);
    ub_test_add_loop(result, "flux", 2, 1.1);
    assert_next(result, &options,
                "ubound run --why --loop solver.c:20 -- ./solver 'a b' '$x' '' $'it\\047s\\012'");
    ub_test_add_loop(result, "smooth", 0.5, 4);
    options = (UbRunOptions){.words = (char *[]){NULL},
                             .sources = (char *[]){"solver.c", NULL},
                             .cflags = "-O3 -fopenmp",
                             .repeat = 3};
    assert_next(result, &options,
                "ubound run --why --loop solver.c:30 --repeat 3 --cflags '-O3 -fopenmp' solver.c");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/why/shares", test_shares);
    g_test_add_func("/why/shares-without-headroom", test_shares_without_headroom);
    g_test_add_func("/why/causes", test_causes);
    g_test_add_func("/why/streams", test_streams);
    g_test_add_func("/why/matrix-product", test_matrix_product);
    g_test_add_func("/why/columns", test_columns);
    g_test_add_func("/why/crowded-column", test_crowded_column);
    g_test_add_func("/why/crowded-streams", test_crowded_streams);
    g_test_add_func("/why/structure", test_structure);
    g_test_add_func("/why/sharing", test_sharing);
    g_test_add_func("/why/latency", test_latency);
    g_test_add_func("/why/trials", test_trials);
    g_test_add_func("/why/latency-table", test_latency_table);
    g_test_add_func("/why/mixed", test_mixed);
    g_test_add_func("/why/throughput", test_throughput);
    g_test_add_func("/why/unknown", test_unknown);
    g_test_add_func("/why/text", test_text);
    g_test_add_func("/why/json", test_json);
    g_test_add_func("/why/next", test_next);
    return g_test_run();
}
