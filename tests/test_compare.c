/* `ubound compare` from end to end. Verdicts are asserted only where no noise can change them. */
#include <jansson.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/compare/witness.h"
#include "runner/judge/judge.h"
#include "tests/support/command.h"
#include "tests/support/records.h"

typedef struct {
    UbTestFolder *folder;
    json_t *result;
} Fixture;

#define COMPARE(fixture, ...)                                                                      \
    ub_test_run((fixture)->folder,                                                                 \
                UB_WORDS(ub_test_ubound(), "compare", "--json", "result.json", __VA_ARGS__))

static void link_program(Fixture *fixture, const char *name, const char *kernels) {
    UB_RUN_OK(fixture->folder, "gcc", "main.o", kernels, "-o", name);
}

static void patch_and_link(Fixture *fixture, const char *name, const char *const options[]) {
    ub_test_run_joined(fixture->folder, UB_WORDS(ub_test_ubound(), "patch", "kernels.s"), options);
    link_program(fixture, name, "kernels.patched.s");
}

static void set_up(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    fixture->folder = ub_test_folder_new();
    UB_RUN_OK(fixture->folder, "gcc", "-O2", "-c", ub_test_fixture("compare/main.c"));
    UB_RUN_OK(fixture->folder, "gcc", "-O2", "-g", "-fPIC", "-S",
              ub_test_fixture("compare/kernels.c"));
    link_program(fixture, "original", "kernels.s");
    patch_and_link(fixture, "patched", UB_WORDS(NULL));
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    json_decref(fixture->result);
    ub_test_folder_free(fixture->folder);
}

/* Returns the terminal report. */
static const char *read_result(Fixture *fixture, const UbTestRun *run) {
    g_assert_cmpstr(run->err, ==, "");
    g_assert_cmpint(run->status, ==, 0);
    json_decref(fixture->result);
    fixture->result = json_loads(ub_test_read(fixture->folder, "result.json"), 0, NULL);
    g_assert_nonnull(fixture->result);
    return run->out;
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static double number_of(const json_t *object, const char *key) {
    g_assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

static GPtrArray *loops_of(const Fixture *fixture, const char *function) {
    GPtrArray *found = g_ptr_array_new();
    size_t index;
    json_t *loop;
    json_array_foreach(json_object_get(fixture->result, "loops"), index, loop) {
        if (g_str_equal(text_of(loop, "function"), function))
            g_ptr_array_add(found, loop);
    }
    return found;
}

static const json_t *only_loop_of(const Fixture *fixture, const char *function) {
    g_autoptr(GPtrArray) found = loops_of(fixture, function);
    g_assert_cmpuint(found->len, ==, 1);
    return found->pdata[0];
}

/* On a noisy machine the check may overrule the twin, whose figure is then the other one. */
static void assert_measured(const json_t *loop) {
    if (text_of(loop, "variant") || !json_is_number(json_object_get(loop, "other_headroom")))
        g_assert_cmpstr(text_of(loop, "method"), ==, "twin");
    g_assert_cmpfloat(number_of(loop, "headroom_low"), <=, number_of(loop, "headroom"));
    g_assert_cmpfloat(number_of(loop, "headroom"), <=, number_of(loop, "headroom_high"));
}

static void assert_no_verdict(Fixture *fixture, const UbTestRun *run, int status,
                              const char *cause) {
    ub_test_assert_error(run, status, cause);
    g_assert_cmpstr(run->out, ==, "");
    g_assert_false(ub_test_exists(fixture->folder, "result.json"));
}

static void test_verdicts(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    const char *report =
        read_result(fixture, COMPARE(fixture, "--budget=9", "original", "patched", "--", "all"));
    g_assert_true(g_str_has_prefix(report, "./original all "));
    ub_assert_contains(report, "pursue locality");
    ub_assert_lacks(report, "chatter");

    const json_t *scattered = only_loop_of(fixture, "scatter_reads");
    assert_measured(scattered);
    g_assert_cmpstr(text_of(scattered, "verdict"), ==, "memory");
    g_assert_true(g_str_has_suffix(text_of(scattered, "file"), "kernels.c"));
    g_assert_cmpfloat(number_of(scattered, "line"), ==, 7);

    const json_t *nest = only_loop_of(fixture, "divide");
    assert_measured(nest);
    g_assert_cmpfloat(number_of(nest, "headroom"), <, number_of(scattered, "headroom"));

    g_assert_cmpstr(text_of(only_loop_of(fixture, "iterate"), "verdict"), ==, "cpu");
    g_assert_cmpstr(text_of(only_loop_of(fixture, "iterate"), "method"), ==, "static");
    g_assert_cmpstr(text_of(only_loop_of(fixture, "call_often"), "variant"), ==, NULL);
    ub_assert_lacks(report, "__libc_start");
}

static void build_program(Fixture *fixture, const char *source) {
    UB_RUN_OK(fixture->folder, "gcc", "-O3", "-fno-ipa-cp", "-S", ub_test_fixture(source), "-o",
              "whole.s");
    UB_RUN_OK(fixture->folder, ub_test_ubound(), "patch", "whole.s");
    UB_RUN_OK(fixture->folder, "gcc", "whole.s", "-o", "original");
    UB_RUN_OK(fixture->folder, "gcc", "whole.patched.s", "-o", "patched");
}

/* The system call of that number fails. Returns the terminal report. */
static const char *compare_without_call(Fixture *fixture, const char *number) {
    UB_RUN_OK(fixture->folder, "gcc", ub_test_fixture("run/forbid_call.c"), "-o", "forbid");
    return read_result(fixture, UB_RUN_OK(fixture->folder, "./forbid", number, ub_test_ubound(),
                                          "compare", "--json=result.json", "--budget=0", "original",
                                          "patched", "--", "divide"));
}

/* Without its sandbox, the check in the running program gives no figure. */
static void test_brief_twin(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    build_program(fixture, "compare/brief.c");
    compare_without_call(fixture, G_STRINGIFY(SYS_seccomp));
    const json_t *loop = only_loop_of(fixture, "divide_row");
    ub_assert_contains(text_of(loop, "reason"), "runs too briefly");
    g_assert_true(json_is_null(json_object_get(loop, "headroom")));
}

static void test_what_the_text_hides(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    build_program(fixture, "compare/hidden.c");
    read_result(fixture, COMPARE(fixture, "--budget=3", "original", "patched"));
    g_autoptr(GPtrArray) shifts = loops_of(fixture, "shift"), rows = loops_of(fixture, "add_row");
    g_assert_cmpstr(text_of(shifts->pdata[0], "verdict"), !=, "memory");
    g_assert_true(g_str_has_prefix(text_of(rows->pdata[0], "measured_with"), "main:"));
}

/* Returns the verdict of an entry whose twin gave the first figure. */
static UbVerdict weigh(double twin, bool is_partial, double seen, UbMethod method) {
    g_autoptr(UbResult) result = ub_test_result(1);
    UbLoopResult *entry = ub_test_add_loop(result, "f", 1, twin);
    entry->partial = is_partial;
    ub_judge(result);
    ub_weigh_witness(entry, &(UbLoopResult){.method = UB_METHOD_SCOUT,
                                            .measured = {seen, seen / 1.2, seen * 1.2}});
    ub_judge(result);
    g_assert_cmpint(entry->method, ==, method);
    return entry->verdict;
}

static void test_witness(void) {
    g_assert_cmpint(weigh(7.9, false, 1, UB_METHOD_SCOUT), ==, UB_VERDICT_CPU);
    g_assert_cmpint(weigh(7.9, false, 4, UB_METHOD_TWIN), ==, UB_VERDICT_MEMORY);
    g_assert_cmpint(weigh(1.6, false, 1.45, UB_METHOD_TWIN), ==, UB_VERDICT_MEMORY);
    g_assert_cmpint(weigh(7.9, false, NAN, UB_METHOD_TWIN), ==, UB_VERDICT_UNKNOWN);
    g_assert_cmpint(weigh(1, false, 3, UB_METHOD_SCOUT), ==, UB_VERDICT_MEMORY);
    g_assert_cmpint(weigh(1.1, false, 1.25, UB_METHOD_TWIN), ==, UB_VERDICT_CPU);
    g_assert_cmpint(weigh(1, false, NAN, UB_METHOD_TWIN), ==, UB_VERDICT_CPU);
    g_assert_cmpint(weigh(1, true, 3, UB_METHOD_SCOUT), ==, UB_VERDICT_MEMORY);
    g_assert_cmpint(weigh(0.5, false, 1, UB_METHOD_SCOUT), ==, UB_VERDICT_CPU);
}

static void test_loop_not_patched(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    patch_and_link(fixture, "partly", UB_WORDS("--function", "scatter_reads"));
    read_result(fixture, COMPARE(fixture, "--budget=0", "original", "partly", "--", "divide"));
    g_assert_cmpstr(text_of(only_loop_of(fixture, "divide"), "reason"), ==, "was not patched");
    g_assert_true(json_is_null(json_object_get(fixture->result, "headroom")));
    g_assert_cmpfloat(number_of(fixture->result, "runs"), ==, 1);
}

static void test_replace(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    patch_and_link(fixture, "replaced", UB_WORDS("--replace"));
    const char *report = read_result(
        fixture, COMPARE(fixture, "--budget=1", "original", "replaced", "--", "divide"));
    ub_assert_contains(report, "Warning: ./replaced was patched with --replace");
    assert_measured(only_loop_of(fixture, "divide"));
}

static void test_libraries(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    UB_RUN_OK(fixture->folder, "gcc", "-shared", "kernels.s", "-o", "plain.so");
    UB_RUN_OK(fixture->folder, "gcc", "-shared", "kernels.patched.s", "-o", "twins.so");
    link_program(fixture, "original", "./plain.so");
    link_program(fixture, "patched", "./twins.so");
    read_result(fixture, COMPARE(fixture, "--budget=1", "original", "patched", "--", "divide"));
    assert_measured(only_loop_of(fixture, "divide"));
    ub_assert_contains(text_of(only_loop_of(fixture, "divide"), "object"), "plain.so");
}

/* Links a second copy of the kernels, with local symbols, ahead of the one that runs. */
static void link_twice(Fixture *fixture, const char *name, const char *idle, const char *used) {
    UB_RUN_OK(fixture->folder, "gcc", "-c", idle, "-o", "idle.o");
    UB_RUN_OK(fixture->folder, "objcopy", "--keep-global-symbol=none", "idle.o");
    UB_RUN_OK(fixture->folder, "gcc", "main.o", "idle.o", used, "-o", name);
}

static void test_namesakes(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    link_twice(fixture, "original", "kernels.s", "kernels.s");
    link_twice(fixture, "patched", "kernels.patched.s", "kernels.patched.s");
    link_twice(fixture, "half", "kernels.s", "kernels.patched.s");
    assert_no_verdict(fixture, COMPARE(fixture, "original", "half", "--", "nothing"), 2,
                      "2 functions named");
    read_result(fixture, COMPARE(fixture, "--budget=1", "original", "patched", "--", "divide"));
    assert_measured(only_loop_of(fixture, "divide"));
}

static void test_short_program(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    ub_test_write(fixture->folder, "answer", "y");
    const char *report = read_result(fixture, COMPARE(fixture, "--budget=0.1", "--input=answer",
                                                      "original", "patched", "--", "read"));
    ub_assert_contains(report, "a run is too short");
    ub_assert_lacks(report, "pursue locality");
}

static void test_failed_runs(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    assert_no_verdict(fixture, COMPARE(fixture, "original", "patched", "--", "crash"), 1,
                      "./original was ended by signal 11");
    assert_no_verdict(fixture, COMPARE(fixture, "original", "patched", "--", "read"), 1,
                      "./original failed with exit status 3");
    assert_no_verdict(fixture,
                      COMPARE(fixture, "--timeout=0.1", "original", "patched", "--", "hang"), 1,
                      "./original timed out after 0.1 s");
}

static void test_wrong_binaries(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    UB_RUN_OK(fixture->folder, "strip", "original", "-o", "bare-original");
    UB_RUN_OK(fixture->folder, "strip", "patched", "-o", "bare-patched");
    UB_RUN_OK(fixture->folder, "gcc", "-O0", "main.o", ub_test_fixture("compare/kernels.c"), "-o",
              "other");
    static const struct {
        const char *original, *patched, *cause;
    } cases[] = {
        {"patched", "original", "swap the two"},
        {"patched", "patched", "holds twins too"},
        {"original", "original", "./original has no twins"},
        {"original", "bare-patched", "stripped"},
        {"bare-original", "patched", "stripped"},
        {"other", "patched", "another build"},
        {"absent", "patched", "absent"},
        {"original", "kernels.s", "kernels.s"},
        {"main.o", "patched", "cannot run ./main.o"},
        {".", "patched", "directory"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_no_verdict(fixture,
                          COMPARE(fixture, cases[i].original, cases[i].patched, "--", "nothing"), 2,
                          cases[i].cause);
}

static void test_wrong_usage(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    static const struct {
        const char *word, *cause;
    } cases[] = {
        {"all", "arguments follow --"},
        {"--timeout=-1", "--timeout takes"},
        {"--budget=nan", "--budget takes"},
        {"--budget=soon", "soon"},
        {"--core=-1", "cannot run on core -1"},
        {"--input=absent", "--input needs a regular file"},
        {"--json=patched", "would overwrite the input"},
        {"--json=absent/result.json", "cannot write"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_no_verdict(fixture, COMPARE(fixture, "original", "patched", cases[i].word), 2,
                          cases[i].cause);
    assert_no_verdict(fixture, COMPARE(fixture, "original"), 2, "compare needs ORIGINAL PATCHED");
}

static bool needs_perf_events(void) {
    struct perf_event_attr clock = {.size = sizeof clock,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = true};
    int event = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
    if (event < 0)
        g_test_skip("perf_event_open is forbidden here");
    return event >= 0 && close(event) == 0;
}

/* The fake counts nanoseconds, so a count of ubound's own work would be far from the CPU time. */
static void assert_counts(Fixture *fixture, const char *processor_for_papi) {
    if (!needs_perf_events())
        return;
    UB_RUN_OK(fixture->folder, "gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", "fake.so",
              ub_test_fixture("compare/fake_counters.c"), "-ldl");
    const char *report =
        read_result(fixture, UB_RUN_OK(fixture->folder, "env", "LD_PRELOAD=./fake.so",
                                       processor_for_papi, "ASAN_OPTIONS=verify_asan_link_order=0",
                                       ub_test_ubound(), "compare", "--json=result.json",
                                       "--budget=1", "original", "patched", "--", "divide"));
    ub_assert_contains(report, "CYCLES  INSTRUCTIONS");
    ub_assert_lacks(report, "No hardware counters");
    for (const char *const *side = UB_WORDS("original", "patched"); *side; side++) {
        const json_t *program = json_object_get(fixture->result, *side);
        g_assert_cmpfloat(number_of(program, "instructions"), >, 0);
        g_assert_cmpfloat(number_of(program, "cycles"), >,
                          number_of(program, "cpu_seconds") * 1e9 / 2);
    }
}

static void test_counters(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    assert_counts(fixture, "LIBPFM_FORCE_PMU=amd64_fam17h");
}

static void test_counters_without_papi(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    assert_counts(fixture, "LIBPFM_FORCE_PMU=none");
}

static void test_no_counters(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    const char *report = compare_without_call(fixture, G_STRINGIFY(SYS_perf_event_open));
    ub_assert_contains(report, "\nNo hardware counters (the system's settings forbid them)");
    g_assert_nonnull(text_of(fixture->result, "no_counters_reason"));
    g_assert_true(
        json_is_null(json_object_get(json_object_get(fixture->result, "patched"), "cycles")));
}

int main(int argc, char **argv) {
    static const struct {
        const char *path;
        void (*run)(Fixture *, const void *);
    } cases[] = {
        {"/compare/verdicts", test_verdicts},
        {"/compare/what-the-text-hides", test_what_the_text_hides},
        {"/compare/brief-twin", test_brief_twin},
        {"/compare/loop-not-patched", test_loop_not_patched},
        {"/compare/replace", test_replace},
        {"/compare/libraries", test_libraries},
        {"/compare/namesakes", test_namesakes},
        {"/compare/short-program", test_short_program},
        {"/compare/failed-runs", test_failed_runs},
        {"/compare/wrong-binaries", test_wrong_binaries},
        {"/compare/wrong-usage", test_wrong_usage},
        {"/compare/counters", test_counters},
        {"/compare/counters-without-papi", test_counters_without_papi},
        {"/compare/no-counters", test_no_counters},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add(cases[i].path, Fixture, NULL, set_up, cases[i].run, tear_down);
    g_test_add_func("/compare/witness", test_witness);
    return g_test_run();
}
