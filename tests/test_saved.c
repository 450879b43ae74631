/* Saved results: reading, merging and CSV. */
#include <math.h>

#include "runner/judge/judge.h"
#include "runner/judge/merge.h"
#include "runner/result/csv.h"
#include "runner/result/result_json.h"
#include "runner/result/result_reader.h"
#include "tests/support/records.h"
#include "tests/support/support.h"

#define REPORT(folder, ...) ub_test_run(folder, UB_WORDS(ub_test_ubound(), "report", __VA_ARGS__))

/* Later versions may add fields, and a derived number may differ in its last digits. */
static void assert_keeps(json_t *old, json_t *now, const char *where) {
    const char *key;
    json_t *value;
    json_object_foreach(old, key, value) assert_keeps(value, json_object_get(now, key), key);
    for (size_t i = 0; i < json_array_size(old); i++)
        assert_keeps(json_array_get(old, i), json_array_get(now, i), where);
    double number = json_number_value(old);
    bool is_kept =
        json_is_number(old)
            ? json_is_number(now) && fabs(json_number_value(now) - number) <= 1e-8 * fabs(number)
        : json_is_object(old) ? json_is_object(now)
        : json_is_array(old)  ? json_array_size(old) == json_array_size(now)
                              : json_equal(old, now);
    if (!is_kept)
        g_error("the value of '%s' has changed", where);
}

/* The folder holds files as each release wrote them. */
static void test_stored_files(void) {
    g_autoptr(GDir) stored = g_dir_open(ub_test_fixture("results"), 0, NULL);
    int count = 0;
    for (const char *name; (name = g_dir_read_name(stored)); count++) {
        g_autoptr(UbTestFolder) folder = ub_test_folder_new();
        g_autofree char *path = g_build_filename(ub_test_fixture("results"), name, NULL);
        g_assert_cmpint(REPORT(folder, path, "--json", "again.json")->status, ==, 0);
        json_auto_t *old = ub_read_json(path, NULL);
        json_auto_t *now = ub_read_json(ub_test_path(folder, "again.json"), NULL);
        assert_keeps(old, now, name);
    }
    g_assert_cmpint(count, >, 0);
}

static void assert_has_nothing_new(const char *path) {
    json_auto_t *json = ub_read_json(path, NULL);
    json_t *members = NULL;
    g_assert_cmpint(json_unpack(json, "{s:n, s:n, s:n, s:[{s:n, s:n, s:n, s:o}]}", "headroom_low",
                                "headroom_high", "overhead_seconds", "loops", "kind",
                                "kernel_seconds", "page_faults", "members", &members),
                    ==, 0);
    g_assert_cmpuint(json_array_size(members), ==, 0);
}

static void test_stored_without_interval(void) {
    g_autoptr(GDir) stored = g_dir_open(ub_test_fixture("results"), 0, NULL);
    for (const char *name; (name = g_dir_read_name(stored));) {
        g_autoptr(UbTestFolder) folder = ub_test_folder_new();
        g_autofree char *path = g_build_filename(ub_test_fixture("results"), name, NULL);
        ub_assert_lacks(REPORT(folder, path, "--json", "one.json")->out, "win at most");
        assert_has_nothing_new(ub_test_path(folder, "one.json"));
        g_assert_cmpint(REPORT(folder, path, "one.json", "--json", "two.json")->status, ==, 0);
        assert_has_nothing_new(ub_test_path(folder, "two.json"));

        g_autoptr(UbResult) old = ub_read_result(path, NULL);
        g_autoptr(UbResult) merged = ub_read_result(ub_test_path(folder, "two.json"), NULL);
        ub_assert_near(fmax(merged->headroom.estimate, 0), fmax(old->headroom.estimate, 0), 1e-6);
        ub_assert_contains(
            UB_RUN_OK(folder, ub_test_ubound(), "diff", path, "two.json", "--fail-over", "1")->out,
            "No difference shows");
    }
}

/* Release 0.1.0 wrote the fixture's `out`, which must never be written anew. */
static void test_stored_sweep(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "cp", "-rT", ub_test_fixture("sweep-0.1.0"), ".");
    g_auto(GStrv) old_rows = g_strsplit(ub_test_read(folder, "out/results.csv"), "\n", -1);
    ub_assert_contains(REPORT(folder, "out")->out, "4 runs, 4 ok");
    const UbTestRun *fit = UB_RUN_OK(folder, ub_test_ubound(), "fit", "out", "--formula", "c0*n");
    ub_assert_contains(fit->out, "sum.c:8");

    UB_RUN_OK(folder, "rm", "out/results.csv");
    UB_RUN_OK(folder, ub_test_ubound(), "sweep", "suite.ini", "-o", "out", "--strict");
    g_assert_false(ub_test_exists(folder, "out/builds/sum-930e1b400b89"));
    UB_RUN_OK(folder, "diff", "-r", "out/runs", ub_test_fixture("sweep-0.1.0/out/runs"));
    const char *csv = ub_test_read(folder, "out/results.csv");
    for (char **row = old_rows; *row; row++)
        ub_assert_contains(csv, *row);
}

static void test_same_report(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", ub_test_fixture("../../bench/demo/main.c"),
              ub_test_fixture("../../bench/demo/kernels.c"));
    const char *live =
        UB_RUN_OK(folder, ub_test_ubound(), "run", "--why", "--json", "r.json", "./a.out")->err;
    g_assert_cmpstr(REPORT(folder, "r.json")->out, ==, live);

    g_autoptr(UbResult) result = ub_read_result(ub_test_path(folder, "r.json"), NULL);
    g_assert_cmpstr(result->host, ==, g_get_host_name());
    g_assert_cmpfloat(result->data_bytes, >, 1e8);
    const UbLoopResult *loop = result->loops->pdata[0];
    g_assert_cmpfloat(loop->operations_per_second, >, 0);
    ub_assert_contains(loop->code.source[loop->line - loop->code.first_line], "for (");
    g_assert_true(
        loop->method != UB_METHOD_TWIN ||
        !ub_strv_equal((const char **)loop->code.original, (const char **)loop->code.patched));
}

#define SMALL_RESULT(more)                                                                         \
    "{\"format\": 1, \"time\": {\"judged\": 0.5, \"outside_loops\": 0.5}, \"headroom\": 1.6,\r\n"  \
    "\"loops\": [{\"function\": \"triad\", \"time_share\": 0.5, \"seconds\": 2, \"headroom\": 4,"  \
    "\"verdict\": \"memory\"" more "}]}"

static void test_written_elsewhere(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "r.json", "\xef\xbb\xbf" SMALL_RESULT(", \"line\": 5.0, \"later\": [1]"));
    const UbTestRun *run = REPORT(folder, "r.json");
    ub_assert_contains(run->out, "4.00 s CPU");
    ub_assert_contains(run->out, "1.50 s    50%   2.00 s   0.50 s  4");
}

static void test_bad_files(void) {
    static const char *const cases[][2] = {
        {"", "r.json: line 1 is not JSON"},
        {"{\"format\": 1,\n\"loops\": [", "line 2 is not JSON"},
        {"[1]", "is no result"},
        {"{\"format\": 1, \"loops\": []}", "is no result"},
        {"{\"format\": 2}", "needs a newer ubound"},
        {SMALL_RESULT(", \"seconds\": -1"), "loops[0]: 'seconds' is not a number from 0"},
        {SMALL_RESULT(", \"headroom\": null"), "loops[0]: has no 'headroom'"},
        {SMALL_RESULT(", \"members\": [{}]"), "members[0]: has no 'time_share'"},
        {SMALL_RESULT(", \"verdict\": \"fast\""), "'verdict' is not a word"},
        {SMALL_RESULT(", \"arrays\": [{\"name\": 3}]"), "arrays[0]: 'name' is not a string"},
        {SMALL_RESULT(", \"code\": {\"original\": [], \"patched\": [\"\"]}"), "differ in length"},
    };
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ub_test_write(folder, "r.json", cases[i][0]);
        ub_test_assert_error(REPORT(folder, "r.json", "--csv", "out.csv"), 2, cases[i][1]);
        g_assert_false(ub_test_exists(folder, "out.csv"));
    }
    ub_test_assert_error(REPORT(folder, "absent.json"), 2, "absent.json: No such file");
    ub_test_assert_error(REPORT(folder, "/dev/zero"), 2, "limit of 64 MiB");
    ub_test_assert_error(REPORT(folder, "r.json", "--json", "r.json"), 2, "would overwrite");
    ub_test_assert_error(REPORT(folder, "r.json", "--json", "x", "--csv", "./x"), 2, "both go to");
}

static void add_run(UbMerger *merger, double seconds, double headroom, double cold_seconds) {
    UbResult *result = ub_test_result(seconds + cold_seconds);
    ub_test_add_loop(result, "hot", seconds, headroom);
    if (cold_seconds < 1)
        ub_test_add_loop(result, "cold", cold_seconds, 9);
    else
        ub_test_add_refused_loop(result, "cold", cold_seconds, "makes system calls");
    ub_judge(result);
    ub_merger_add(merger, result);
}

static void test_merge(void) {
    g_autoptr(UbMerger) merger = ub_merger_new();
    add_run(merger, 2, 1, 0.5);
    add_run(merger, 6, 3, 1.5);
    g_autoptr(UbResult) result = ub_merger_finish(merger);
    const UbLoopResult *hot = result->loops->pdata[0], *cold = result->loops->pdata[1];
    g_assert_cmpuint(result->loops->len, ==, 2);
    g_assert_cmpfloat(result->programs[UB_ORIGINAL].cpu_seconds, ==, 5);
    g_assert_cmpfloat(hot->seconds, ==, 4);
    ub_assert_near(hot->headroom.estimate, 2, 1e-9);
    g_assert_cmpint(hot->verdict, ==, UB_VERDICT_MEMORY);
    g_assert_cmpint(cold->reason, ==, UB_REASON_SYSTEM_CALLS);
    ub_assert_near(result->headroom.estimate, 2, 1e-9);
    ub_assert_near(result->headroom.low, 5.0 / 3, 1e-6);
}

static void test_csv(void) {
    g_autoptr(UbSweep) sweep = ub_sweep_new("suite.ini");
    g_ptr_array_add(sweep->axes, g_strdup("opt"));
    UbSweepRun *run = ub_sweep_add_run(sweep, "=SUM(1)");
    run->values->pdata[0] = g_strdup("-O3 -march=native");
    run->result = ub_test_result(1);
    ub_test_add_loop(run->result, "f<a, \"b\">\xff", 0.5, 2);
    ub_judge(run->result);
    UbSweepRun *failed = ub_sweep_add_run(sweep, "-2+cmd|x");
    failed->status = UB_STATUS_TIMEOUT;
    g_autofree char *csv = ub_sweep_to_csv(sweep);
    g_auto(GStrv) rows = g_strsplit(csv, "\n", -1);
    g_assert_true(g_str_has_prefix(rows[0], "benchmark,opt,status,"));
    g_assert_true(g_str_has_prefix(rows[1], "'=SUM(1),-O3 -march=native,ok,"));
    ub_assert_contains(rows[1], ",\"f<a, \"\"b\"\">\xef\xbf\xbd\",");
    ub_assert_contains(rows[1], ",0.5,0.5,0.25,0.25,2,");
    g_assert_true(g_str_has_prefix(rows[2], "'-2+cmd|x,,timeout,"));
    g_auto(GStrv) head = g_strsplit(rows[0], ",", -1), cells = g_strsplit(rows[2], ",", -1);
    g_assert_cmpuint(g_strv_length(cells), ==, g_strv_length(head));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/saved/stored-files", test_stored_files);
    g_test_add_func("/saved/stored-without-interval", test_stored_without_interval);
    g_test_add_func("/saved/stored-sweep", test_stored_sweep);
    g_test_add_func("/saved/same-report", test_same_report);
    g_test_add_func("/saved/written-elsewhere", test_written_elsewhere);
    g_test_add_func("/saved/bad-files", test_bad_files);
    g_test_add_func("/saved/merge", test_merge);
    g_test_add_func("/saved/csv", test_csv);
    return g_test_run();
}
