/* Who calls a loop, --under, and selections that cannot match. */
#include "tests/support/measured.h"

/* Such as "main:35 near:26". The caller frees it. */
static char *format_path(const json_t *caller) {
    GString *text = g_string_new(NULL);
    const json_t *path = json_object_get(caller, "path");
    for (size_t i = 0; i < json_array_size(path); i++) {
        const json_t *frame = json_array_get(path, i);
        g_string_append_printf(text, "%s%s:%d", i ? " " : "", ub_test_text(frame, "function"),
                               (int)json_integer_value(json_object_get(frame, "line")));
    }
    return g_string_free(text, false);
}

static const json_t *find_caller(const json_t *loop, const char *part) {
    const json_t *callers = json_object_get(loop, "callers");
    for (size_t i = 0; i < json_array_size(callers); i++) {
        g_autofree char *path = format_path(json_array_get(callers, i));
        if (strstr(path, part))
            return json_array_get(callers, i);
    }
    g_error("no path has %s: %s", part, json_dumps(callers, 0));
}

static void test_callers(void) {
    static const char fixture[] = "run/callers.c";
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "callers.c", NULL);
    g_assert_cmpstr(UB_MEASURE(folder, UB_AMPLE_BUDGET, "./program")->out, ==, "right\n");
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *loop = ub_test_find_loop(result, "sum_column");
    const json_t *near = find_caller(loop, "near:"), *far = find_caller(loop, "far:");
    g_autofree char *path = format_path(far);
    g_autofree char *expected = g_strdup_printf(
        "main:%d far:%d sum_for_a_turn:%d", ub_test_line_with(fixture, "far();"),
        ub_test_line_with(fixture, "turn(FAR_STRIDE)"), ub_test_line_with(fixture, "total +="));
    g_assert_cmpstr(path, ==, expected);
    g_assert_cmpstr(ub_test_text(far, "verdict"), ==, "memory");
    g_assert_cmpfloat(ub_test_number(far, "headroom"), >, 2 * ub_test_number(near, "headroom"));
}

static void test_under(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "callers.c", NULL);
    UB_MEASURE(folder, UB_AMPLE_BUDGET, "--under", "far", "./program");
    g_assert_cmpfloat(ub_test_headroom(folder, "sum_column"), >, 3);
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *loop = ub_test_find_loop(result, "sum_column");
    g_assert_cmpuint(json_array_size(json_object_get(loop, "callers")), ==, 1);
    find_caller(loop, "far:");
}

static void test_python(void) {
    static const char fixture[] = "why/hashes.py", python[] = "/usr/bin/python3";
    if (!ub_test_needs_program(python))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const UbTestRun *run = UB_MEASURE(folder, UB_AMPLE_BUDGET, python, ub_test_fixture(fixture));
    if (!strstr(UB_RUN_OK(folder, python, "--version")->out, " 3.11.")) {
        ub_test_skip("only the frames of CPython 3.11 are read");
        return;
    }
    json_auto_t *result = ub_test_load_result(folder);
    int line = ub_test_line_with(fixture, "adler32");
    g_autofree char *frames =
        g_strdup_printf("main:%d digest:%d", ub_test_line_with(fixture, "  digest("), line);
    find_caller(json_array_get(json_object_get(result, "loops"), 0), frames);
    g_autofree char *place = g_strdup_printf("called from digest at hashes.py:%d", line);
    ub_assert_contains(run->err, place);
}

static void test_fortran_region(void) {
    static const char fixture[] = "why/columns.f90";
    if (!ub_test_needs_program("gfortran"))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gfortran", "-O1", "-g", "-fopenmp", ub_test_fixture(fixture));
    const UbTestRun *run =
        UB_MEASURE(folder, UB_AMPLE_BUDGET, "--why", "env", "OMP_NUM_THREADS=2", "./a.out");
    g_assert_cmpstr(run->out, ==, "2.0\n");
    ub_assert_lacks(run->err, "_MOD_");
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *loop = ub_test_find_loop(result, "diffusion::average_neighbours");
    g_assert_cmpint((int)ub_test_number(loop, "line"), ==, ub_test_line_with(fixture, "do j"));
    g_autofree char *call = g_strdup_printf(":%d diffusion::average_neighbours",
                                            ub_test_line_with(fixture, "call average"));
    g_assert_cmpfloat(ub_test_number(find_caller(loop, call), "time_share"), >,
                      0.8 * ub_test_number(loop, "time_share"));
    const json_t *arrays = json_object_get(loop, "arrays");
    g_assert_cmpuint(json_array_size(arrays), >=, 2);
    for (size_t i = 0; i < 2; i++) {
        const json_t *array = json_array_get(arrays, i);
        bool is_stored = json_is_true(json_object_get(array, "stored"));
        g_assert_cmpstr(ub_test_text(array, "name"), ==, is_stored ? "fresh" : "stale");
        g_assert_cmpint((int)ub_test_number(json_object_get(array, "allocated_at"), "line"), ==,
                        ub_test_line_with(fixture, is_stored ? "(target(n" : "(source(n"));
    }
}

static void assert_refused(UbTestFolder *folder, const char *option, const char *value,
                           const char *message) {
    const UbTestRun *run = UB_MEASURE(folder, option, value, "./program");
    ub_test_assert_error(run, 125, message);
    g_assert_cmpstr(run->out, ==, "");
}

static void test_selection_is_checked_first(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "callers.c", NULL);
    g_autofree char *nearest =
        g_strdup_printf("the nearest: callers.c:%d", ub_test_line_with("run/callers.c", "< STEPS"));
    assert_refused(folder, "--loop", "callers.c:1", nearest);
    assert_refused(folder, "--loop", "sum_column:2", "the nearest: sum_column:1");
    assert_refused(folder, "--function", "sum_colum", "the nearest: sum_column\n");
    assert_refused(folder, "--under", "quite_another", "no such function\n");
}

/* A shell may start any program. */
static void test_selection_behind_a_launcher(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "plain.c", NULL);
    UB_MEASURE(folder, UB_AMPLE_BUDGET, "--function", "accumulate", "--", "sh", "-c", "./program");
    ub_assert_measured(folder, "accumulate");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/paths/callers", test_callers);
    g_test_add_func("/paths/under", test_under);
    g_test_add_func("/paths/python", test_python);
    g_test_add_func("/paths/fortran-region", test_fortran_region);
    g_test_add_func("/paths/selection-is-checked-first", test_selection_is_checked_first);
    g_test_add_func("/paths/selection-behind-a-launcher", test_selection_behind_a_launcher);
    return g_test_run();
}
