/* ubound patch on loops that call. */
#include "tests/support/command.h"

#define PATCH(folder, ...) UB_RUN_OK(folder, ub_test_ubound(), "patch", __VA_ARGS__)->out

/* Whose patched form must print what the original does. Returns the summary. */
static const char *patch_program(UbTestFolder *folder, const char *const build[],
                                 const char *fixture) {
    ub_test_run_joined(folder, build, UB_WORDS("-S", ub_test_fixture(fixture), "-o", "code.s"));
    const char *summary = PATCH(folder, "code.s");
    UB_RUN_OK(folder, build[0], "code.s", "-o", "original", "-lm");
    UB_RUN_OK(folder, build[0], "code.patched.s", "-o", "patched", "-lm");
    g_assert_cmpstr(UB_RUN_OK(folder, "./patched")->out, ==, UB_RUN_OK(folder, "./original")->out);
    return summary;
}

static void test_c(void) {
    for (const char *const *level = UB_WORDS("-O0", "-O2"); *level; level++) {
        g_autoptr(UbTestFolder) folder = ub_test_folder_new();
        const char *summary = patch_program(folder, UB_WORDS("gcc", *level), "patch/calls.c");
        ub_assert_line(summary, "^patched  nested:1 .* with 3 calls$");
        ub_assert_line(summary, "^patched  with_check:1 .* with 1 call$");
        ub_assert_line(summary, "^patched  copy_rows:1 .* with 3 calls$");
        ub_assert_line(summary, "^left     recursing:1 .*calls depth, which leads to recursion$");
        ub_assert_line(summary, "^left     drawing:1 .*calls draw, which calls random$");
        ub_assert_line(summary, "^left     through_copy:1 .*may read what it stores");
        ub_assert_contains(PATCH(folder, "code.s", "--replace"), "calls scale");
    }
}

static void test_iterators(void) {
    for (const char *const *compiler = UB_WORDS("g++", "clang++"); *compiler; compiler++) {
        if (!ub_test_needs_program(*compiler))
            return;
        g_autoptr(UbTestFolder) folder = ub_test_folder_new();
        const char *summary =
            patch_program(folder, UB_WORDS(*compiler, "-O0"), "patch/iterators.cpp");
        ub_assert_line(summary, "^patched  total:1 .*1 load and 0 stores, with . calls$");
        ub_assert_line(summary, "^patched  raise:1 .*1 load and 1 store, with . calls$");
        ub_assert_line(summary, "^patched  gather:1 .*2 loads and 1 store, with . calls$");
    }
}

static void test_fortran_checks(void) {
    if (!ub_test_needs_program("gfortran"))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *summary = patch_program(
        folder, UB_WORDS("gfortran", "-O1", "-fno-inline", "-fcheck=bounds"), "patch/checks.f90");
    ub_assert_line(summary, "^patched  cells::update:1 .* with 1 call$");
}

static void test_several_files(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(
        folder, "a.c",
        "double weigh(double, int);\nstatic double x[99];\nint main(int n, char **) {\n"
        "for (int i = 0; i < 98 + n; i++) x[i] = weigh(x[i], i);\nreturn x[5] != 9.5;\n}\n");
    ub_test_write(folder, "b.c",
                  "static volatile int x = 3;\n"
                  "double weigh(double y, int i) { return y + x + i + 1.5; }\n");
    UB_RUN_OK(folder, "gcc", "-O2", "-S", "a.c", "b.c");
    ub_assert_contains(PATCH(folder, "a.s"), "calls weigh");
    ub_assert_contains(PATCH(folder, "a.s", "b.s", "--function", "main"), "with 1 call");
    UB_RUN_OK(folder, "gcc", "a.patched.s", "b.patched.s");
    UB_RUN_OK(folder, "./a.out");
    ub_test_assert_error(
        ub_test_run(folder, UB_WORDS(ub_test_ubound(), "patch", "a.s", "b.s", "-o", "c.s")), 2,
        "-o takes one file");
    ub_test_assert_error(
        ub_test_run(folder, UB_WORDS(ub_test_ubound(), "patch", "a.s", "a.patched.s")), 2,
        "a.patched.s");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calls/c", test_c);
    g_test_add_func("/calls/iterators", test_iterators);
    g_test_add_func("/calls/fortran-checks", test_fortran_checks);
    g_test_add_func("/calls/several-files", test_several_files);
    return g_test_run();
}
