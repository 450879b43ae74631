/* The terminal report and the result file, from made-up records. */
#include <sys/wait.h>

#include "runner/judge/judge.h"
#include "runner/report/result_text.h"
#include "runner/report/terminal.h"
#include "runner/result/result_json.h"
#include "tests/support/records.h"
#include "tests/support/support.h"

static UbResult *solver_result(void) {
    UbResult *result = ub_test_result(4);
    result->kernel_seconds = 0.4;
    ub_test_add_loop(result, "flux", 2, 1.05);
    UbLoopResult *smooth = ub_test_add_loop(result, "smooth", 1, 4);
    ub_test_remeasure(smooth, 4, 0.02);
    ub_test_add_refused_loop(result, "read_mesh", 0.12, "makes system calls");
    ub_test_add_loop(result, "cold", 0.028, 1);
    ub_judge(result);
    return result;
}

static char *judge_and_show(UbResult *result) {
    ub_judge(result);
    return ub_result_to_text(result, false);
}

static void test_text(void) {
    g_autoptr(UbResult) result = solver_result();
    g_autofree char *text = judge_and_show(result);
    g_autofree char *expected = NULL;
    g_assert_true(
        g_file_get_contents(ub_test_fixture("compare/report.txt"), &expected, NULL, NULL));
    g_assert_cmpstr(text, ==, expected);
}

static void test_colour(void) {
    g_autoptr(UbResult) result = solver_result();
    g_autofree char *plain = ub_result_to_text(result, false);
    g_autofree char *coloured = ub_result_to_text(result, true);
    g_autoptr(GRegex) escapes = g_regex_new("\033\\[[0-9;]*m", 0, 0, NULL);
    g_autofree char *stripped = g_regex_replace_literal(escapes, coloured, -1, 0, "", 0, NULL);
    g_assert_cmpstr(coloured, !=, plain);
    g_assert_cmpstr(stripped, ==, plain);
}

static void test_notes(void) {
    g_autoptr(UbResult) result = ub_test_result(4);
    UbLoopResult *close = ub_test_add_loop(result, "close", 1, 1.22);
    ub_test_remeasure(close, 1.22, 0.05);
    UbLoopResult *partial = ub_test_add_loop(result, "partial", 1, 3);
    partial->partial = true;
    partial->source_function[0] = 'm';
    ub_test_add_refused_loop(result, "counting", 1, NULL)->method = UB_METHOD_STATIC;
    g_autofree char *text = judge_and_show(result);
    ub_assert_contains(text, "borderline");
    ub_assert_contains(text, "memory   martial  solver.c:20\n");
    ub_assert_contains(text, "inlined, as partial:1; partial bound");
    ub_assert_contains(text, "touches no array");
    ub_assert_contains(text, "both have something to give");
    ub_assert_lacks(text, "at most");
}

static void test_run_details(void) {
    g_autoptr(UbResult) result = ub_test_result(4);
    result->runs = 1;
    result->has_ended = true;
    result->wait_status = W_EXITCODE(3, 0);
    result->kernel_seconds = 1;
    result->page_faults = 250000;
    UbLoopResult *loop = ub_test_add_loop(result, "gather", 2, 4);
    loop->method = UB_METHOD_SCOUT;
    loop->trip_count = 12.5;
    loop->iteration_seconds = 3e-9;
    loop->bytes_per_second = 5.25e9;
    loop->vector_bytes = 32;
    loop->other_headroom = 4.5;
    loop->measured_with = g_strdup("gather:2");
    ub_test_add_refused_loop(result, "spin", 1, NULL)->is_waiting = true;
    g_autofree char *text = judge_and_show(result);
    ub_assert_contains(
        text, "4.00 s CPU, 1 thread, exit 3\nLocality work can win about 2.00x (2.00x to 2.00x).\n"
              "Time: judged 50% | kernel 25% | waiting 25%\n"
              "Kernel: 1.00 s in system calls and 250000 page faults");
    ub_assert_contains(text, "scout: 3.00 ns/iteration, bound 0.75; trip count 12.5; 256-bit "
                             "vectors; 5.25 GB/s\n");
    ub_assert_contains(text, "measured with the loop around it, gather:2");
    ub_assert_contains(text, "waits for another thread");
    ub_assert_lacks(text, "disagree");

    loop->other_headroom = 2;
    result->wait_status = W_EXITCODE(0, SIGSEGV);
    g_autofree char *changed = judge_and_show(result);
    ub_assert_contains(changed, "killed by SIGSEGV\n");
    ub_assert_contains(changed, "the methods disagree: the twin gives 2.00");
}

static void test_nothing_judged(void) {
    g_autoptr(UbResult) result = ub_test_result(1);
    g_autofree char *text = judge_and_show(result);
    ub_assert_contains(text, "No loop could be judged.\nTime: judged 0% | outside loops 100%\n");
    ub_assert_lacks(text, "VERDICT");
}

static void test_counters(void) {
    g_autoptr(UbResult) result = solver_result();
    g_clear_pointer(&result->no_counters_reason, g_free);
    result->programs[UB_PATCHED].command = g_strsplit("./patched", " ", -1);
    result->programs[UB_ORIGINAL].counts[UB_COUNTER_CYCLES] = 8.25e9;
    result->programs[UB_PATCHED].counts[UB_COUNTER_L1_MISSES] = 1500;
    g_autofree char *text = judge_and_show(result);
    ub_assert_contains(text, "\noriginal         8.2 G             ?");
    ub_assert_contains(text, "\npatched              ?             ?         1.5 k");
}

static void test_awkward_names(void) {
    g_autoptr(UbResult) result = ub_test_result(90000);
    g_autofree char *long_name = g_strnfill(300, 'n');
    const char *names[] = {long_name, "\033[2J\xff\n",
                           "行列の積を計算する関数のとても長い名前です"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        UbLoopResult *loop = ub_test_add_loop(result, names[i], 20000, 5000);
        g_free(loop->file);
        loop->file = g_strdup(names[i]);
        ub_test_add_refused_loop(result, names[i], 1000, names[i]);
        ub_result_warn(result, "%s", names[i]);
    }
    g_autofree char *text = judge_and_show(result);
    g_assert_true(g_utf8_validate(text, -1, NULL));
    ub_assert_lacks(text, "\033");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_assert_cmpint(ub_text_width(*line), <=, UB_TERMINAL_COLUMNS);

    json_auto_t *json = ub_result_to_json(result);
    const json_t *loop = json_array_get(json_object_get(json, "loops"), 1);
    g_assert_cmpstr(json_string_value(json_object_get(loop, "function")), ==, "\033[2J\uFFFD\n");
}

static void test_json(void) {
    g_autoptr(UbResult) result = solver_result();
    json_auto_t *json = ub_result_to_json(result);
    json_t *loops = NULL;
    int format = 0, line = 0, partial = 1;
    double judged, unknown, outside, kernel, waiting, share, headroom, low, high;
    g_assert_cmpint(json_unpack(json, "{s:i, s:{s:f, s:f, s:f, s:f, s:f!}, s:o, s:{s:n}, s:n}",
                                "format", &format, "time", "judged", &judged, "unknown", &unknown,
                                "outside_loops", &outside, "kernel", &kernel, "waiting", &waiting,
                                "loops", &loops, "original", "cycles", "patched"),
                    ==, 0);
    g_assert_cmpint(format, ==, 1);
    ub_assert_near(judged + unknown + outside + kernel + waiting, 1, 1e-9);
    g_assert_cmpuint(json_array_size(loops), ==, 4);

    const char *id, *verdict, *method, *reason;
    g_assert_cmpint(json_unpack(json_array_get(loops, 1),
                                "{s:s, s:i, s:f, s:f, s:f, s:f, s:s, s:s, s:b, s:n}", "id", &id,
                                "line", &line, "time_share", &share, "headroom", &headroom,
                                "headroom_low", &low, "headroom_high", &high, "verdict", &verdict,
                                "method", &method, "partial", &partial, "reason"),
                    ==, 0);
    g_autofree char *seen = g_strdup_printf("%s %d %.2f %.1f %.1f %.1f %s %s %d", id, line, share,
                                            low, headroom, high, verdict, method, partial);
    g_assert_cmpstr(seen, ==, "smooth:1 20 0.25 3.8 4.0 4.2 memory twin 0");

    g_assert_cmpint(json_unpack(json_array_get(loops, 2), "{s:n, s:n, s:n, s:s}", "headroom",
                                "headroom_low", "method", "reason", &reason),
                    ==, 0);
    g_assert_cmpstr(reason, ==, "makes system calls");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reports/text", test_text);
    g_test_add_func("/reports/colour", test_colour);
    g_test_add_func("/reports/notes", test_notes);
    g_test_add_func("/reports/run-details", test_run_details);
    g_test_add_func("/reports/nothing-judged", test_nothing_judged);
    g_test_add_func("/reports/counters", test_counters);
    g_test_add_func("/reports/awkward-names", test_awkward_names);
    g_test_add_func("/reports/json", test_json);
    return g_test_run();
}
