/* ubound diff, on made-up records. */
#include <sys/wait.h>

#include "runner/judge/judge.h"
#include "runner/report/difference.h"
#include "runner/result/result_json.h"
#include "tests/support/measured.h"
#include "tests/support/records.h"
#include "tests/support/support.h"

static void add_loop(UbResult *result, const char *function, int number, double seconds,
                     const char *body) {
    UbLoopResult *loop = ub_test_add_loop(result, function, seconds, 2);
    g_free(loop->id);
    loop->id = g_strdup_printf("%s:%d", function, number);
    loop->code.first_line = loop->line - 1;
    loop->code.source =
        body ? g_strdupv((char *[]){"{", "for (;;)", (char *)body, "}", NULL}) : NULL;
}

/* Such as "f:1+f:2>f:1 g:1>", sorted. */
static void assert_pairs(UbResult *before, UbResult *after, const char *expected) {
    ub_judge(before);
    ub_judge(after);
    g_autoptr(GPtrArray) pairs = ub_pair_loops((const UbResult *[]){before, after});
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < pairs->len; i++)
        for (int version = 0; version < UB_VERSION_COUNT; version++) {
            const GPtrArray *loops = ((UbLoopPair *)pairs->pdata[i])->loops[version];
            for (guint l = 0; l < loops->len; l++)
                g_string_append_printf(text, "%s%s", l ? "+" : "",
                                       ((UbLoopResult *)loops->pdata[l])->id);
            g_string_append_c(text, version == UB_BEFORE ? '>' : ' ');
        }
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static void test_inserted_loop(void) {
    g_autoptr(UbResult) before = ub_test_result(10), after = ub_test_result(10);
    add_loop(before, "step", 1, 3, "a[i] = 0;");
    add_loop(before, "step", 2, 2, "b[i] += c[i];");
    add_loop(after, "step", 1, 1, "d[i] = 1;");
    add_loop(after, "step", 2, 2, "  b[i]+=c[i];");
    add_loop(after, "step", 3, 3, "a[i] = 0;");
    assert_pairs(before, after, "step:1>step:3 step:2>step:2 >step:1");
}

static void test_without_source(void) {
    g_autoptr(UbResult) before = ub_test_result(10), after = ub_test_result(10);
    add_loop(before, "step", 2, 3, NULL);
    add_loop(before, "step", 10, 2, NULL);
    add_loop(after, "step.constprop.0", 3, 1, NULL);
    add_loop(after, "step.constprop.0", 4, 0.01, NULL);
    add_loop(after, "step.constprop.0", 5, 4, NULL);
    assert_pairs(before, after,
                 "step:2>step.constprop.0:3 step:10>step.constprop.0:5 >step.constprop.0:4");
}

static void test_fused_and_renamed(void) {
    g_autoptr(UbResult) before = ub_test_result(10), after = ub_test_result(10);
    add_loop(before, "naive", 1, 4, "c += a * b;");
    add_loop(before, "step", 1, 3, "a[i] = 0;");
    add_loop(before, "step", 2, 2, "b[i] = 0;");
    add_loop(before, "old", 1, 1, "x[i]++;");
    add_loop(after, "tiled", 4, 3, "t += a * b;");
    add_loop(after, "step", 1, 2, "a[i] = b[i] = 0;");
    add_loop(after, "new", 1, 1, "x[i]++;");
    assert_pairs(before, after, "step:1+step:2>step:1 old:1>new:1 naive:1>tiled:4");
}

static void save(UbTestFolder *folder, const char *name, double seconds, double bound, int status) {
    g_autoptr(UbResult) result = ub_test_result(seconds + 20);
    ub_test_add_loop(result, "smooth", seconds, seconds / bound);
    ub_test_add_loop(result, "flux", 20, 1);
    result->has_ended = true;
    result->wait_status = W_EXITCODE(status, 0);
    ub_judge(result);
    json_auto_t *json = ub_result_to_json(result);
    g_assert_true(ub_write_json(ub_test_path(folder, name), json, NULL));
}

#define DIFF(folder, ...) ub_test_run(folder, UB_WORDS(ub_test_ubound(), "diff", __VA_ARGS__))

static void test_report(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    save(folder, "before.json", 10, 2, 0);
    save(folder, "after.json", 4, 3, 0);
    const UbTestRun *run = DIFF(folder, "before.json", "after.json", "--json", "diff.json");
    g_assert_cmpint(run->status, ==, 0);
    ub_assert_contains(run->out, "1.25x faster (1.03x to 1.52x); its loops won 75%");
    ub_assert_contains(run->out, "cannot show how the machine's speed drifted");
    ub_assert_contains(run->out, "-60%      75%  5.00 -> 1.33       smooth:1  solver.c:10");
    ub_assert_contains(run->out, "instruction overhead +1.00 s, memory time -7.00 s");
    ub_assert_contains(ub_test_read(folder, "diff.json"), "\"headroom_won\": 0.75");
}

static void test_fail_over(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    save(folder, "before.json", 5, 2, 0);
    save(folder, "slower.json", 7, 2, 0);
    save(folder, "similar.json", 5.6, 2, 0);
    save(folder, "crashed.json", 1, 1, 3);
    g_assert_cmpint(DIFF(folder, "before.json", "slower.json")->status, ==, 0);
    g_assert_cmpint(DIFF(folder, "before.json", "before.json", "--fail-over", "0")->status, ==, 0);
    g_assert_cmpint(DIFF(folder, "slower.json", "before.json", "--fail-over", "5")->status, ==, 0);
    g_assert_cmpint(DIFF(folder, "before.json", "slower.json", "--fail-over", "50%")->status, ==,
                    0);
    const UbTestRun *noise = DIFF(folder, "before.json", "similar.json", "--fail-over", "1");
    g_assert_cmpint(noise->status, ==, 0);
    ub_assert_contains(noise->out, "No difference shows");
    const UbTestRun *run = DIFF(folder, "before.json", "slower.json", "--fail-over", "20");
    g_assert_cmpint(run->status, ==, 1);
    g_assert_cmpstr(run->err, ==, "ubound: smooth:1 takes 40.0% more time, which is over 20%\n");
    g_assert_cmpint(DIFF(folder, "before.json", "crashed.json", "--fail-over", "5")->status, ==, 1);
    ub_assert_contains(DIFF(folder, "before.json", "crashed.json")->out,
                       "the program failed after");
    ub_test_assert_error(DIFF(folder, "before.json", "slower.json", "--fail-over", "nan"), 2,
                         "takes a percentage");
}

static UbOutcome outcome_with_repeats(double scatter) {
    g_autoptr(UbResult) before = ub_test_result(8), after = ub_test_result(8 * 1.16);
    before->runs = after->runs = 8;
    for (int i = 0; i < before->runs; i++) {
        ub_note_repeat(&before->programs[UB_ORIGINAL].run_seconds,
                       1 + (i % 2 ? scatter : -scatter));
        ub_note_repeat(&after->programs[UB_ORIGINAL].run_seconds,
                       1.16 + (i % 2 ? scatter : -scatter));
    }
    g_autoptr(UbDifference) difference = ub_difference_new(before, after, false);
    return difference->whole.outcome;
}

static void test_saved_repeats(void) {
    g_assert_cmpint(outcome_with_repeats(0.01), ==, UB_OUTCOME_LOSS);
    g_assert_cmpint(outcome_with_repeats(0.3), ==, UB_OUTCOME_NONE);
}

static void test_run(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", ub_test_fixture("try/divides.c"), "-o", "a program");
    const UbTestRun *run =
        DIFF(folder, "--run", "'./a program' 25000000", "'./a program' 125000000", "--fail-over",
             "50", "--json", "diff.json");
    g_assert_cmpint(run->status, ==, 1);
    ub_assert_contains(run->out, "pairs of runs");
    json_auto_t *json = json_loads(ub_test_read(folder, "diff.json"), 0, NULL);
    const json_t *rows[] = {json, json_array_get(json_object_get(json, "loops"), 0)};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_assert_cmpstr(ub_test_text(rows[i], "outcome"), ==, "loss");
        g_assert_cmpfloat(ub_test_number(rows[i], "growth_low"), <,
                          ub_test_number(rows[i], "growth_high"));
    }
    ub_test_assert_error(DIFF(folder, "--run", "true >out", "true"), 2, "needs a shell");
    ub_assert_contains(DIFF(folder, "--run", "true", "false")->err, "status 1");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/diff/inserted-loop", test_inserted_loop);
    g_test_add_func("/diff/without-source", test_without_source);
    g_test_add_func("/diff/fused-and-renamed", test_fused_and_renamed);
    g_test_add_func("/diff/report", test_report);
    g_test_add_func("/diff/fail-over", test_fail_over);
    g_test_add_func("/diff/saved-repeats", test_saved_repeats);
    g_test_add_func("/diff/run", test_run);
    return g_test_run();
}
