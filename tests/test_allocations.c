/* The lines that allocate arrays and fault in memory, and the hooks that find those. */
#include <signal.h>

#include "tests/support/measured.h"

static const json_t *find_array(const json_t *loop, const char *name) {
    const json_t *arrays = json_object_get(loop, "arrays");
    for (size_t i = 0; i < json_array_size(arrays); i++)
        if (g_strcmp0(ub_test_text(json_array_get(arrays, i), "name"), name) == 0)
            return json_array_get(arrays, i);
    g_error("no array %s in %s", name, json_dumps(loop, 0));
}

static int line_of_allocation(const json_t *record) {
    return (int)ub_test_number(json_object_get(record, "allocated_at"), "line");
}

static void test_sites(void) {
    static const char fixture[] = "why/sites.cpp";
    static const char *const allocations[][2] = {
        {"second", "new double"}, {"third", "listed("}, {"fourth", "mmap("}};
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "g++", "-O2", "-g", ub_test_fixture(fixture));
    g_assert_cmpstr(UB_MEASURE(folder, UB_AMPLE_BUDGET, "--why", "./a.out")->out, ==, "0\n");
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *loop = ub_test_find_loop(result, "combine");
    for (size_t i = 0; i < G_N_ELEMENTS(allocations); i++)
        g_assert_cmpint(line_of_allocation(find_array(loop, allocations[i][0])), ==,
                        ub_test_line_with(fixture, allocations[i][1]));
    const json_t *swapped = find_array(loop, "to");
    int line = line_of_allocation(swapped);
    g_assert_true(line == ub_test_line_with(fixture, "*even =") ||
                  line == ub_test_line_with(fixture, "*odd ="));
    ub_assert_close(ub_test_number(swapped, "footprint"), 16 << 20, 0.5);
}

static void test_keep_memory(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "temporaries.c", NULL);
    g_assert_cmpstr(UB_MEASURE(folder, "--why", "./program")->out, ==, "right\n");
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *advice = json_array_get(json_object_get(result, "advice"), 0);
    g_assert_cmpstr(ub_test_text(advice, "kind"), ==, "keep-memory");
    ub_assert_contains(ub_test_text(advice, "text"), "allocate scratch");
    g_assert_cmpint((int)ub_test_number(advice, "line"), ==,
                    ub_test_line_with("run/temporaries.c", "= malloc"));

    const UbTestRun *kept = UB_MEASURE(folder, "--why", "env", "MALLOC_TRIM_THRESHOLD_=1073741824",
                                       "MALLOC_MMAP_THRESHOLD_=1073741824", "./program");
    ub_assert_lacks(kept->err, "Keeping freed memory");
}

static void test_hooks_change_nothing(const void *flag) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "allocates.c", flag);
    const UbTestRun *run = UB_MEASURE(folder, UB_AMPLE_BUDGET, "--why", "./program");
    g_assert_cmpstr(run->out, ==, "right\n");
    g_assert_cmpint(run->status, ==, 0);
}

static void test_hooks_need_no_tracer(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "allocates.c", NULL);
    const UbTestRun *run = UB_MEASURE(folder, "--why", "./program", "kill");
    g_assert_cmpstr(run->out, ==, "right\n");
    g_assert_cmpint(run->status, ==, 128 + SIGKILL);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/allocations/sites", test_sites);
    g_test_add_func("/allocations/keep-memory", test_keep_memory);
    g_test_add_data_func("/allocations/hooks-change-nothing", NULL, test_hooks_change_nothing);
    g_test_add_data_func("/allocations/hooks-change-nothing-static", "-static",
                         test_hooks_change_nothing);
    g_test_add_func("/allocations/hooks-need-no-tracer", test_hooks_need_no_tracer);
    return g_test_run();
}
