/* The whole program's headroom, and entries that are no loops, from made-up records. */
#include <math.h>

#include "runner/cli/run_next.h"
#include "runner/fit/track.h"
#include "runner/html/html.h"
#include "runner/judge/judge.h"
#include "runner/judge/merge.h"
#include "runner/judge/whole.h"
#include "runner/report/difference.h"
#include "runner/report/result_text.h"
#include "runner/result/result_json.h"
#include "runner/result/result_reader.h"
#include "tests/support/records.h"
#include "tests/support/support.h"

#define assert_near(value, expected) ub_assert_near(value, expected, 1e-3)

static UbLoopResult *add_entry(UbResult *result, double seconds, double headroom, double error) {
    UbLoopResult *entry = ub_test_add_loop(result, "kernel", seconds, headroom);
    entry->measured = (UbInterval){headroom, headroom / exp(error), headroom * exp(error)};
    return entry;
}

static UbResult *stored(const UbResult *result) {
    json_auto_t *json = ub_result_to_json(result);
    return ub_result_from_json(json, NULL);
}

static void assert_shows(const UbResult *result, const char *in_text, const char *in_page) {
    g_autofree char *text = ub_result_to_text(result, false), *page = ub_result_to_html(result);
    ub_assert_contains(text, in_text);
    ub_assert_contains(page, in_page);
    ub_assert_lacks(text, "at most");
}

static void test_unjudged_time(void) {
    g_autoptr(UbResult) result = ub_test_result(12);
    result->kernel_seconds = 1;
    result->waiting_seconds = 2;
    add_entry(result, 6, 3, 0)->measured = (UbInterval){3, 2, 4};
    ub_test_add_refused_loop(result, "read", 2, "makes system calls");
    ub_judge(result);
    assert_near(result->headroom.low, 10.0 / (1 + 3 + 3));
    assert_near(result->headroom.estimate, 10.0 / (1 + 2 + 1));
    assert_near(result->headroom.high, 10 / (1 + 1.5));
    assert_shows(result, "can win 1.43x to 4.00x; about 2.50x if the 25% not fully judged",
                 "can win <strong>1.43× to 4.00×</strong>");
}

static void test_errors_combine(void) {
    enum { ENTRIES = 400 };
    g_autoptr(UbResult) result = ub_test_result(ENTRIES);
    for (int i = 0; i < ENTRIES; i++)
        add_entry(result, 1, 3, 0.3);
    ub_judge(result);
    ub_assert_near(log(3 / result->headroom.low), UB_METHOD_ERROR, 0.005);
    ub_assert_near(log(result->headroom.high / 3), UB_METHOD_ERROR, 0.005);
    assert_shows(result, "can win about 3.00x (2.76x to 3.25x).", "about <strong>3.00×</strong> (");

    result->programs[UB_PATCHED].command = g_strsplit("./patched", " ", -1);
    ub_judge(result);
    g_assert_cmpfloat(log(3 / result->headroom.low), <, 0.02);
}

static void test_order(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 1000; trial++) {
        g_autoptr(UbResult) result = ub_test_result(g_rand_double_range(random, 3, 6));
        add_entry(result, 1, g_rand_double_range(random, 0.8, 1.1), 0.1);
        for (int i = 0; i < trial % 3; i++)
            add_entry(result, 1, g_rand_double_range(random, 0.8, 3), g_rand_double(random) / 3);
        ub_judge(result);
        g_assert_cmpfloat(result->headroom.low, >=, 1 - 1e-9);
        g_assert_cmpfloat(result->headroom.estimate, >=, result->headroom.low - 1e-9);
        g_assert_cmpfloat(result->headroom.high, >=, result->headroom.estimate - 1e-9);
    }
}

static void test_partial_bound_has_no_end(void) {
    g_autoptr(UbResult) result = ub_test_result(1);
    add_entry(result, 1, 3, 0)->partial = true;
    ub_judge(result);
    json_auto_t *json = ub_result_to_json(result);
    g_assert_true(json_is_null(json_object_get(json, "headroom_high")));
    g_autoptr(UbResult) read = stored(result);
    assert_shows(read, "can win 3.00x or more", "3.00× or more");
}

static void test_slowest_rank_is_unjudged(void) {
    g_autoptr(UbResult) result = ub_test_result(8);
    UbLoopResult *entry = add_entry(result, 5, 2, 0);
    entry->rank_parts = g_array_new(false, false, sizeof(UbRankPart));
    for (int i = 0; i < 2; i++) {
        UbRankResult *rank = ub_result_add_rank(result);
        rank->seconds = rank->working_seconds = 4;
        rank->waiting_share = 0;
        g_array_append_val(entry->rank_parts, ((UbRankPart){rank, i ? 1 : 4, NAN}));
    }
    ub_judge(result);
    assert_near(result->headroom.low, 4 / 3.5);
    assert_near(result->headroom.estimate, 2);
    assert_near(result->headroom.high, 2);

    /* As in a result that was stored without it. */
    for (int i = 0; i < 2; i++)
        ((UbRankResult *)result->ranks->pdata[i])->judged_share = NAN;
    assert_near(ub_headroom_of_judged_time(result), 4 / 3.5);
}

/* A pool of four members, a recursive function, and a loop that only takes page faults. */
static UbResult *application(double pool_seconds, const char *largest_member) {
    UbResult *result = ub_test_result(pool_seconds + 4);
    result->kernel_seconds = 2;
    result->overhead_seconds = pool_seconds / 20;
    result->programs[UB_ORIGINAL].wall_seconds = 10;
    UbLoopResult *pool = ub_test_add_loop(result, "(small loops)", pool_seconds, 3);
    pool->kind = UB_ENTRY_POOL;
    pool->id[strlen(pool->function)] = '\0';
    pool->line = 0;
    g_clear_pointer(&pool->file, g_free);
    pool->member_count = 40;
    const char *const names[] = {"a", "b", "c", largest_member};
    for (int i = 0; i < 4; i++)
        *ub_add_member(pool) =
            (UbMember){g_strdup(names[i]), g_strdup("/src/m.c"), 7, .seconds = 0.1 * (i + 1)};
    UbLoopResult *function = ub_test_add_loop(result, "walk", 2, 2);
    function->kind = UB_ENTRY_FUNCTION;
    function->id[strlen(function->function)] = '\0';
    UbLoopResult *faulting = ub_test_add_refused_loop(result, "touch", 0, NULL);
    faulting->kernel_seconds = 1.5;
    faulting->page_faults = 1000 * pool_seconds;
    ub_judge(result);
    return result;
}

static void test_entries_are_shown(void) {
    g_autoptr(UbResult) live = application(6, "<big>"), result = stored(live);
    assert_shows(result, "(small loops)\n                 4.0%  <big>  m.c:7\n",
                 "&lt;big&gt;  m.c:7");
    assert_shows(result, "and 37 more", "Largest members");
    assert_shows(result, "also 1.50 s in the kernel, with 6000 page faults", "6000 page faults");
    assert_shows(result, "Measuring cost 0.30 s, 3.0% of the wall time.", "of the wall time");
    g_autofree char *next =
        ub_suggest_next_run(result, &(UbRunOptions){.words = (char *[]){"./a", NULL}});
    g_assert_cmpstr(next, ==, "ubound run --why --function walk -- ./a");
}

static void test_entries_merge(void) {
    g_autoptr(UbMerger) merger = ub_merger_new();
    ub_merger_add(merger, application(6, "one"));
    ub_merger_add(merger, application(10, "other"));
    g_autoptr(UbResult) result = ub_merger_finish(merger);
    const UbLoopResult *pool = result->loops->pdata[0], *faulting = result->loops->pdata[2];
    const UbMember *largest = pool->members->pdata[0];
    g_assert_cmpuint(pool->members->len, ==, 5);
    g_assert_cmpstr(largest->function, ==, "c");
    assert_near(largest->time_share, 0.3 / 12);
    g_assert_true(isnan(pool->kernel_seconds));
    assert_near(faulting->kernel_seconds, 1.5);
    assert_near(faulting->page_faults, 8000);
    assert_near(result->overhead_seconds, 0.4);
}

static void test_pool_is_no_change(void) {
    g_autoptr(UbResult) before = application(3, "one"), after = application(6, "big");
    before->programs[UB_ORIGINAL].cpu_seconds += 3;
    ub_test_add_loop(before, "big", 3, 3);
    ub_judge(before);
    g_autoptr(UbDifference) difference = ub_difference_new(before, after, false);
    g_assert_null(ub_find_regression(difference, 0.05));
    g_autofree char *text = ub_difference_to_text(difference);
    ub_assert_contains(text, "is a pool");
    ub_assert_contains(text, "is now in (small loops)");
    ub_assert_lacks(text, "100%");
}

static void test_pool_has_no_track(void) {
    g_autoptr(UbSweep) sweep = ub_sweep_new("suite.ini");
    ub_sweep_add_run(sweep, "solver")->result = application(6, "one");
    g_autoptr(GArray) variables = g_array_new(false, false, sizeof(guint));
    g_autoptr(GPtrArray) tracks = ub_find_tracks(sweep->runs, variables);
    g_assert_cmpuint(tracks->len, ==, 1);
    g_assert_cmpstr(ub_track_name(tracks->pdata[0]), ==, "walk");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/whole/unjudged-time", test_unjudged_time);
    g_test_add_func("/whole/errors-combine", test_errors_combine);
    g_test_add_func("/whole/order", test_order);
    g_test_add_func("/whole/partial-bound-has-no-end", test_partial_bound_has_no_end);
    g_test_add_func("/whole/slowest-rank-is-unjudged", test_slowest_rank_is_unjudged);
    g_test_add_func("/whole/entries-are-shown", test_entries_are_shown);
    g_test_add_func("/whole/entries-merge", test_entries_merge);
    g_test_add_func("/whole/pool-is-no-change", test_pool_is_no_change);
    g_test_add_func("/whole/pool-has-no-track", test_pool_has_no_track);
    return g_test_run();
}
