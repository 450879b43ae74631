/* ubound run as a command: its options, statuses, report and result. */
#include <sys/wait.h>
#include <unistd.h>

#include "runner/report/terminal.h"
#include "tests/support/measured.h"

static UbTestFolder *folder_with(const char *fixture) {
    UbTestFolder *folder = ub_test_folder_new();
    ub_test_build_program(folder, fixture, NULL);
    return folder;
}

static void test_report(void) {
    g_autoptr(UbTestFolder) folder = folder_with("phases.c");
    const UbTestRun *run = UB_MEASURE(folder, UB_AMPLE_BUDGET, "--", "./program", "far");
    g_assert_cmpstr(run->out, ==, "right\n");
    g_assert_true(g_str_has_prefix(run->err, "./program far    "));
    ub_assert_contains(run->err, "1 thread, exit 0\nLocality work can win");
    ub_assert_contains(run->err, "memory   sum_every  phases.c:");
    ub_assert_contains(run->err, "ns/iteration, bound");
    ub_assert_lacks(run->err, "\033");
    g_auto(GStrv) lines = g_strsplit(run->err, "\n", -1);
    for (char **line = lines; *line; line++)
        g_assert_cmpint(ub_text_width(*line), <=, UB_TERMINAL_COLUMNS);

    json_auto_t *result = ub_test_load_result(folder);
    const json_t *loop = ub_test_find_loop(result, "sum_column");
    g_assert_cmpstr(ub_test_text(loop, "source_function"), ==, "sum_every");
    ub_assert_near(ub_test_number(loop, "trip_count"), 32768, 3000);
    g_assert_cmpfloat(ub_test_number(loop, "bytes_per_second"), >, 0);
    g_assert_cmpfloat(ub_test_number(result, "page_faults"), >, 0);
    g_assert_cmpfloat(ub_test_number(result, "exit_status"), ==, 0);
}

static double headroom_of_phases(UbTestFolder *folder, const char *first, const char *second) {
    g_assert_cmpint(UB_MEASURE(folder, UB_AMPLE_BUDGET, "./program", first, second)->status, ==, 0);
    return ub_test_headroom(folder, "sum_column");
}

/* With equal times, a half that cannot gain keeps the whole below 2. */
static void test_phases(void) {
    g_autoptr(UbTestFolder) folder = folder_with("phases.c");
    double far = headroom_of_phases(folder, "far", NULL);
    double near = headroom_of_phases(folder, "near", NULL);
    double both = headroom_of_phases(folder, "far", "near");
    g_assert_cmpfloat(far, >, 3);
    g_assert_cmpfloat(both, >, 1.2 * near);
    g_assert_cmpfloat(both, <, 3 * near);
    g_assert_cmpfloat(both, <, far);
}

static void test_methods(void) {
    g_autoptr(UbTestFolder) folder = folder_with("phases.c");
    for (const char *const *method = UB_WORDS("twin", "scout", "both"); *method; method++) {
        UB_MEASURE(folder, UB_AMPLE_BUDGET, "--method", *method, "./program", "far");
        json_auto_t *result = ub_test_load_result(folder);
        const json_t *loop = ub_test_find_loop(result, "sum_column");
        g_assert_cmpstr(ub_test_text(loop, "verdict"), ==, "memory");
        if (g_str_equal(*method, "both"))
            g_assert_cmpfloat(ub_test_number(loop, "other_headroom"), >, 1.5);
        else
            g_assert_cmpstr(ub_test_text(loop, "method"), ==, *method);
    }
}

static bool measures_kernel(UbTestFolder *folder, const char *option, const char *value) {
    g_assert_cmpstr(UB_MEASURE(folder, UB_AMPLE_BUDGET, option, value, "./program")->out, ==,
                    "right\n");
    json_auto_t *result = ub_test_load_result(folder);
    return json_is_number(json_object_get(ub_test_find_loop(result, "accumulate"), "headroom"));
}

static void test_selection(void) {
    g_autoptr(UbTestFolder) folder = folder_with("plain.c");
    g_assert_true(measures_kernel(folder, "--function", "accumulate"));
    g_assert_true(measures_kernel(folder, "--loop", "accumulate:1"));
    g_assert_true(measures_kernel(folder, "--loop", "kernel.c:7"));
    g_assert_false(measures_kernel(folder, "--function", "main"));
}

static void test_window(void) {
    g_autoptr(UbTestFolder) folder = folder_with("plain.c");
    g_assert_true(measures_kernel(folder, "--delay", "0.05"));
    g_assert_true(measures_kernel(folder, "--duration", "1000"));
    g_assert_false(measures_kernel(folder, "--delay", "1000"));
    g_assert_false(measures_kernel(folder, "--duration", "0.001"));
}

static void test_short_program(void) {
    g_autoptr(UbTestFolder) folder = folder_with("plain.c");
    ub_assert_contains(UB_MEASURE(folder, "./program", "0")->err, "too short for a verdict");
    json_decref(ub_test_load_result(folder));
    const UbTestRun *run =
        UB_MEASURE(folder, "--overhead", "50", "--repeat", "30", "./program", "20");
    ub_assert_contains(run->err, "30 runs");
    ub_assert_lacks(run->err, "too short");
    g_assert_cmpfloat(ub_test_headroom(folder, "accumulate"), >, 0);
}

static void test_repeats(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "input", "skipped\nread\n");
    const UbTestRun *run = UB_RUN_OK(
        folder, "sh", "-c", "{ read -r _; \"$0\" run --repeat 2 cat; } <input", ub_test_ubound());
    g_assert_cmpstr(run->out, ==, "read\nread\n");
    run = UB_MEASURE(folder, "--repeat", "3", "sh", "-c", "echo once; exit 4");
    g_assert_cmpstr(run->out, ==, "once\n");
    g_assert_cmpint(run->status, ==, 4);
    ub_assert_contains(run->err, "run 1 of 3 failed");
}

static void test_arguments(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_assert_cmpstr(UB_MEASURE(folder, "echo", "--json", "a.c", "--", "$HOME")->out, ==,
                    "--json a.c -- $HOME\n");
    g_assert_cmpstr(UB_MEASURE(folder, "--delay=0", "--", "echo", "--", "x")->out, ==, "-- x\n");
}

static void test_failures(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "notes", "text\n");
    const struct {
        const char *const *words;
        int status;
        const char *cause;
    } cases[] = {
        {UB_WORDS("./absent"), 127, "cannot run ./absent"},
        {UB_WORDS("./notes"), 126, "Permission denied"},
        {UB_WORDS("--"), 125, "run needs"},
        {UB_WORDS("--fast", "echo"), 125, "--fast"},
        {UB_WORDS("--repeat", "0", "echo"), 125, "--repeat"},
        {UB_WORDS("--delay", "nan", "echo"), 125, "--delay"},
        {UB_WORDS("--method", "guess", "echo"), 125, "twin, scout or both"},
        {UB_WORDS("--loop", "main", "echo"), 125, "FILE:LINE"},
        {UB_WORDS("--cflags", "-O3", "echo"), 125, "is for sources"},
        {UB_WORDS("--json", "absent/result.json", "echo"), 125, "cannot write"},
        {UB_WORDS("--json", "notes", "cat", "notes"), 125, "would overwrite"},
        {UB_WORDS("absent.c"), 125, "absent.c: No such file"},
        {UB_WORDS("absent.c", "400"), 125, "follow --"},
        {UB_WORDS("--cflags", "'", "absent.c"), 125, "unclosed quote"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const UbTestRun *run = ub_test_measure(folder, cases[i].words);
        ub_test_assert_error(run, cases[i].status, cases[i].cause);
        g_assert_cmpstr(run->out, ==, "");
        g_assert_false(ub_test_exists(folder, "result.json"));
    }
}

static void test_sources(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", "-S", ub_test_fixture("run/kernel.c"), "-o", "a b.s");
    const UbTestRun *run = UB_MEASURE(folder, UB_AMPLE_BUDGET, "a b.s",
                                      ub_test_fixture("run/plain.c"), "--", "400", "7");
    g_assert_cmpstr(run->out, ==, "right\n");
    g_assert_cmpint(run->status, ==, 7);
    g_assert_true(g_str_has_prefix(run->err, "a b.s "));
    g_assert_cmpfloat(ub_test_headroom(folder, "accumulate"), >, 0);
}

static void test_mixed_sources(void) {
    if (!ub_test_needs_program("gfortran"))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "one.f90",
                  "module m\ncontains\ninteger function one() bind(c)\none = 1\nend\nend\n");
    ub_test_write(folder, "one.c", "int one(void);\nint two(void) { return one() + MORE; }\n");
    ub_test_write(folder, "main.cpp",
                  "#include <iostream>\nextern \"C\" int two();\n"
                  "int main() { std::cout << two() << WORDS; }\n");
    const UbTestRun *run =
        UB_RUN_OK(folder, "env", "TMPDIR=.", "CC=gcc -DMORE=1", ub_test_ubound(), "run", "one.f90",
                  "one.c", "main.cpp", "--cflags", "-O1 '-DWORDS=\" $x y\"'");
    g_assert_cmpstr(run->out, ==, "2 $x y");
    g_assert_cmpstr(UB_RUN_OK(folder, "ls")->out, ==, "main.cpp\none.c\none.f90\n");
}

static void test_compiler_error(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "bad.c", "int main(void) { return missing; }\n");
    const UbTestRun *run =
        ub_test_run(folder, UB_WORDS("env", "TMPDIR=.", ub_test_ubound(), "run", "bad.c"));
    ub_assert_contains(run->err, "bad.c:1:");
    ub_assert_contains(run->err, "could not compile bad.c\n");
    g_assert_cmpint(run->status, ==, 125);
    g_assert_cmpstr(UB_RUN_OK(folder, "ls")->out, ==, "bad.c\n");
    run = ub_test_run(folder, UB_WORDS("env", "CC=absent", ub_test_ubound(), "run", "bad.c"));
    ub_test_assert_error(run, 125, "set $CC");
}

/* A terminal signals the whole process group, and kill only ubound. */
static void test_interruption(const void *data) {
    int signal_number = GPOINTER_TO_INT(data), output, status;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    GPid pid = ub_test_start_endless(folder, &output);
    ub_assert_succeeds(kill(signal_number == SIGINT ? -pid : pid, signal_number));
    ub_assert_succeeds(waitpid(pid, &status, 0));
    close(output);
    g_assert_true(WIFSIGNALED(status));
    g_assert_cmpint(WTERMSIG(status), ==, signal_number);
    g_assert_cmpfloat(ub_test_headroom(folder, "accumulate"), >, 0);
    g_assert_cmpstr(UB_RUN_OK(folder, "ls")->out, ==, "result.json\n");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/run/report", test_report);
    g_test_add_func("/run/phases", test_phases);
    g_test_add_func("/run/methods", test_methods);
    g_test_add_func("/run/selection", test_selection);
    g_test_add_func("/run/window", test_window);
    g_test_add_func("/run/short-program", test_short_program);
    g_test_add_func("/run/repeats", test_repeats);
    g_test_add_func("/run/arguments", test_arguments);
    g_test_add_func("/run/failures", test_failures);
    g_test_add_func("/run/sources", test_sources);
    g_test_add_func("/run/mixed-sources", test_mixed_sources);
    g_test_add_func("/run/compiler-error", test_compiler_error);
    g_test_add_data_func("/run/ctrl-c", GINT_TO_POINTER(SIGINT), test_interruption);
    g_test_add_data_func("/run/sigterm", GINT_TO_POINTER(SIGTERM), test_interruption);
    return g_test_run();
}
