/* `ubound run` on kernels whose headroom is 10 or more, far from any threshold. */
#include "tests/support/measured.h"

typedef struct {
    const char *kernel, *passes;
    const char *method, *callee;
    const char *limit, *array; /* with --why; NULL where the kernel does not show them clearly */
} Case;

static const Case cases[] = {
    {"chase", "20", "scout", NULL, "latency", "indices"},
    {"checked", "12", "twin", NULL, "latency", "numbers"},
    {"transpose", "12", "twin", NULL, "stride", "numbers"},
    {"logarithms", "20", "scout", NULL, "latency", NULL},
    {"copy_pages", "100", "scout", "memcpy", NULL, NULL},
};

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static UbTestFolder *build_kernels(void) {
    UbTestFolder *folder = ub_test_folder_new();
    ub_test_run_ok(folder, UB_WORDS("gcc", "-O2", "-g", ub_test_fixture("../../bench/sized/main.c"),
                                    ub_test_fixture("../../bench/sized/regular.c"),
                                    ub_test_fixture("../../bench/sized/irregular.c"), "-lm"));
    return folder;
}

static void test_case(gconstpointer data) {
    const Case *tested = data;
    g_autoptr(UbTestFolder) folder = build_kernels();
    /* By default, timings decide whether the scout overrules a twin. */
    const char *choice = g_str_equal(tested->method, "twin") ? "--method=both" : "--overhead=5";
    g_assert_cmpint(
        UB_MEASURE(folder, "--why", choice, "./a.out", tested->kernel, "large", tested->passes)
            ->status,
        ==, 0);
    g_assert_cmpfloat(ub_test_headroom(folder, tested->kernel), >, 2);
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *loop = ub_test_find_loop(result, tested->kernel);
    g_assert_cmpstr(text_of(loop, "verdict"), ==, "memory");
    g_assert_true(json_is_false(json_object_get(loop, "stays_in_l1")));
    if (tested->callee) {
        /* Whether the C library copies by a loop or by one instruction depends on the processor. */
        g_assert_true(!text_of(loop, "callee") ||
                      g_str_equal(text_of(loop, "callee"), tested->callee));
        return;
    }
    g_assert_cmpstr(text_of(loop, "method"), ==, tested->method);
    g_assert_cmpstr(text_of(loop, "limit"), ==, tested->limit);
    if (tested->array)
        g_assert_cmpstr(text_of(json_array_get(json_object_get(loop, "arrays"), 0), "name"), ==,
                        tested->array);
}

static void test_data_in_l1(void) {
    g_autoptr(UbTestFolder) folder = build_kernels();
    ub_assert_contains(UB_MEASURE(folder, "./a.out", "checked", "small", "600000")->err,
                       "its data stays in L1");
    json_auto_t *result = ub_test_load_result(folder);
    g_assert_cmpstr(text_of(ub_test_find_loop(result, "checked"), "verdict"), ==, "cpu");
}

/* A sum in L1 waits for each addition. Unrolled, it does so even on a core that is shared. */
static void test_reduction(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", "-funroll-loops",
              ub_test_fixture("../../bench/advice/accumulators.c"),
              ub_test_fixture("../../bench/advice/harness.c"));
    UB_MEASURE(folder, "--why", "./a.out", "before");
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *evidence = json_object_get(ub_test_find_loop(result, "before"), "evidence");
    g_assert_cmpfloat(json_number_value(json_object_get(evidence, "chain_cycles")), >, 2);
    ub_assert_contains(ub_test_read(folder, "result.json"), "\"kind\": \"accumulators\"");
}

static void test_short_recursion(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", "-fno-optimize-sibling-calls",
              ub_test_fixture("run/shapes.c"));
    UB_MEASURE(folder, "./a.out", "tree");
    g_assert_cmpfloat(ub_test_headroom(folder, "count"), >, 2);
    UB_MEASURE(folder, "./a.out", "ackermann");
    g_assert_cmpfloat(ub_test_headroom(folder, "ackermann"), <, 3);
}

static void test_dispatch(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", ub_test_fixture("run/shapes.c"));
    UB_MEASURE(folder, UB_AMPLE_BUDGET, "./a.out", "dispatch");
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *loop = ub_test_find_loop(result, "interpret");
    g_assert_cmpstr(text_of(loop, "kind"), ==, "loop");
    g_assert_cmpstr(text_of(loop, "verdict"), ==, "memory");
    g_assert_cmpfloat(json_number_value(json_object_get(loop, "iteration_seconds")), >, 0);
}

/* The function that misses runs too briefly to be timed apart from the one that it jumps to. */
static void test_tail_calls(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", ub_test_fixture("run/shapes.c"));
    UB_MEASURE(folder, UB_AMPLE_BUDGET, "./a.out", "tail-calls");
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *first = json_array_get(json_object_get(result, "loops"), 0);
    g_assert_cmpstr(text_of(first, "id"), ==, "(other code)");
    g_assert_cmpstr(text_of(first, "verdict"), ==, "memory");
}

/* No stack shows the loop that calls it, so its windows are the rest's. */
static void test_short_loop_without_caller(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-fno-asynchronous-unwind-tables",
              ub_test_fixture("run/shapes.c"));
    UB_MEASURE(folder, UB_AMPLE_BUDGET, "./a.out", "short-loop");
    json_auto_t *result = ub_test_load_result(folder);
    g_assert_cmpfloat(json_number_value(json_object_get(json_object_get(result, "time"), "judged")),
                      >, 0.5);
}

/* Anchors for the slow code get into the loop before it is found. They must not stay. */
static void test_preceded_loop(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "preceded.c", NULL);
    UB_MEASURE(folder, UB_AMPLE_BUDGET, "--method=both", "./program");
    g_assert_cmpfloat(ub_test_headroom(folder, "sum_row"), <, 2.5);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/irregular/data-in-l1", test_data_in_l1);
    g_test_add_func("/irregular/short-recursion", test_short_recursion);
    g_test_add_func("/irregular/dispatch", test_dispatch);
    g_test_add_func("/irregular/tail-calls", test_tail_calls);
    g_test_add_func("/irregular/short-loop-without-caller", test_short_loop_without_caller);
    g_test_add_func("/irregular/preceded-loop", test_preceded_loop);
    g_test_add_func("/irregular/reduction", test_reduction);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/irregular/", cases[i].kernel, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    return g_test_run();
}
