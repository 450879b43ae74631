/* `ubound patch`, from the command line to a program that runs. */
#include <string.h>

#include "tests/support/support.h"

static const char *const variants[] = {"l1", "reg"};
static const char *const reducing_variants[] = {"mem", "no-div", "no-reduction", "control"};

static const char *patch(UbTestFolder *folder, const char *input, const char *variant,
                         bool replaces) {
    return ub_test_run_ok(folder, UB_WORDS(ub_test_ubound(), "patch", input, "-o", "patched.s",
                                           "--variant", variant, replaces ? "--replace" : NULL))
        ->out;
}

static const char *output_of(UbTestFolder *folder, const char *const link[], const char *argument) {
    ub_test_run_ok(folder, link);
    return ub_test_run_ok(folder, UB_WORDS("./a.out", argument))->out;
}

typedef struct {
    const char *name, *summary, *cpu_flag;
} Form;

static const Form forms[] = {
    {"avx512-mask-broadcast", "2 loads and 1 store", "avx512f"},
    {"byte-encoded", "2 loads and 1 store", NULL},
    {"clang-intel-remainder", "with 2 twins", NULL},
    {"crlf-non-ascii", "2 loads and 1 store", NULL},
    {"gather-intel", "with 2 twins", "avx2"},
    {"gcc-O0-stack", "2 loads and 1 store", NULL},
    {"gcc-debug-views", "(sum.c:3): 2 loads and 1 store", NULL},
    {"gcc-intel", "2 loads and 1 store", NULL},
    {"icc-labels-markers", "analyser's markers", NULL},
    {"inline-asm-numeric", "(inline-asm-numeric.s:16): touches no array", NULL},
    {"jump-table", "6 loads and 3 stores", NULL},
    {"macros", "4 loads and 2 stores", NULL},
    {"prefixes", "2 loads and 1 store", NULL},
};

static void test_form(gconstpointer data) {
    const Form *form = data;
    if (form->cpu_flag && !ub_test_needs_cpu(form->cpu_flag))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autofree char *name = g_strdup_printf("forms/%s.s", form->name);
    UB_RUN_OK(folder, "gcc", "-c", ub_test_fixture("forms/main.c"));
    const char *const *link = UB_WORDS("gcc", "main.o", "patched.s");
    for (size_t v = 0; v < G_N_ELEMENTS(variants); v++) {
        g_autofree char *summary =
            g_strdup(patch(folder, ub_test_fixture(name), variants[v], false));
        ub_assert_contains(g_strdelimit(summary, "\n", ' '), form->summary);
        g_assert_cmpstr(output_of(folder, link, NULL), ==, "0 wrong\n");
        /* Any access that stayed would fault. */
        patch(folder, ub_test_fixture(name), variants[v], true);
        g_assert_cmpstr(output_of(folder, link, "no arrays"), ==, "1003 wrong\n");
    }
    for (size_t v = 0; v < G_N_ELEMENTS(reducing_variants); v++) {
        ub_assert_lacks(patch(folder, ub_test_fixture(name), reducing_variants[v], false),
                        "with 0 twins");
        g_assert_cmpstr(output_of(folder, link, NULL), ==, "0 wrong\n");
        patch(folder, ub_test_fixture(name), reducing_variants[v], true);
        bool needs_arrays = g_str_equal(reducing_variants[v], "mem");
        ub_assert_contains(output_of(folder, link, needs_arrays ? NULL : "no arrays"), " wrong\n");
    }
}

static void test_lines_stay(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *input = ub_test_fixture("forms/gcc-intel.s");
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(input, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (int replaces = 0; replaces < 2; replaces++) {
        patch(folder, input, "l1", replaces);
        const char *rest = ub_test_read(folder, "patched.s");
        ub_assert_lacks(rest, "%rsp");
        for (char **line = lines; *line; line++) {
            g_autofree char *kept = g_strconcat(*line, "\n", NULL);
            g_autofree char *changed = g_strconcat("# was: ", g_strchug(*line), "\n", NULL);
            const char *as_kept = strstr(rest, kept), *as_changed = strstr(rest, changed);
            g_assert_true(as_kept || as_changed);
            rest = as_kept && (!as_changed || as_kept < as_changed) ? as_kept : as_changed;
        }
    }
}

static void test_unusual_state(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *input = ub_test_fixture("patch/state.s");
    const char *driver = ub_test_fixture("patch/state_main.c");
    const char *right = output_of(folder, UB_WORDS("gcc", driver, input), NULL);
    for (size_t v = 0; v < G_N_ELEMENTS(variants); v++) {
        ub_assert_contains(patch(folder, input, variants[v], false), "with 8 twins");
        g_assert_cmpstr(output_of(folder, UB_WORDS("gcc", driver, "patched.s"), NULL), ==, right);
        ub_assert_lacks(strstr(ub_test_read(folder, "patched.s"), "ubound.twin"), "\n\tmovnti");
        ub_assert_contains(patch(folder, input, variants[v], true), "with 7 twins");
        g_assert_cmpstr(output_of(folder, UB_WORDS("gcc", driver, "patched.s"), NULL), !=, right);
    }
}

typedef struct {
    const char *name, *compiler, *source, *options[2], *patched;
} Program;

static const Program programs[] = {
    {"floats-O0", "gcc", "floats.c", {"-O0", "-D_GNU_SOURCE"}, "patched  roots:1"},
    {"floats-O2", "gcc", "floats.c", {"-O2", "-D_GNU_SOURCE"}, "patched  roots"},
    {"floats-clang", "clang", "floats.c", {"-O2", "-D_GNU_SOURCE"}, "patched  product"},
    {"openmp", "gcc", "threads.c", {"-O2", "-fopenmp"}, "patched  main._omp_fn.0:1"},
    {"openmp-clang", "clang", "threads.c", {"-O3", "-fopenmp"}, "(threads.c:17): 4 loads"},
    {"exceptions", "g++", "checked.cpp", {"-O2", "-fPIC"}, "scale<double>"},
    {"exceptions-clang",
     "clang++",
     "checked.cpp",
     {"-O2", "-masm=intel"},
     "patched  scale<double>"},
    {"fortran", "gfortran", "smooth.f90", {"-O3", "-fno-inline"}, "patched  smooth_:1"},
};

static void test_program(gconstpointer data) {
    const Program *program = data;
    if (!ub_test_needs_program(program->compiler))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autofree char *source = g_strconcat("patch/", program->source, NULL);
    ub_test_run_ok(folder, UB_WORDS(program->compiler, "-g", "-S", program->options[0],
                                    program->options[1], ub_test_fixture(source), "-o", "input.s"));
    const char *right =
        output_of(folder, UB_WORDS(program->compiler, program->options[1], "input.s", "-lm"), NULL);
    ub_assert_contains(patch(folder, "input.s", "l1", false), program->patched);
    const char *const *link = UB_WORDS(program->compiler, program->options[1], "patched.s", "-lm");
    g_assert_cmpstr(output_of(folder, link, NULL), ==, right);
}

static void test_exception_after_replaced_loop(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "g++", "-O2", "-S", ub_test_fixture("patch/throws.cpp"));
    ub_assert_contains(patch(folder, "throws.s", "l1", true), "patched  fill:1");
    UB_RUN_OK(folder, "g++", "patched.s");
    g_assert_cmpstr(UB_RUN_OK(folder, "timeout", "60", "./a.out")->out, ==, "caught\n");
}

static void test_results_that_steer_nothing(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    for (const char *const *level = UB_WORDS("-O0", "-O1", "-O2"); *level; level++) {
        UB_RUN_OK(folder, "gcc", *level, "-fopenmp", "-fstack-protector-all", "-S",
                  ub_test_fixture("patch/harmless.c"));
        const char *summary = patch(folder, "harmless.s", "l1", true);
        for (const char *const *name =
                 UB_WORDS("field:", "local:", "rows:", "roots:", "reduce._omp_fn.0:");
             *name; name++) {
            g_autofree char *line = g_strconcat("patched  ", *name, NULL);
            ub_assert_contains(summary, line);
        }
        ub_assert_lacks(summary, "steers code after the loop");
    }
}

static void test_rust(void) {
    if (!ub_test_needs_program("rustc") || !ub_test_needs_program("clang"))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_run_ok(folder, UB_WORDS("rustc", "-O", "--crate-type=lib", "--emit=asm",
                                    ub_test_fixture("patch/kernel.rs")));
    const char *const *link = UB_WORDS("clang", ub_test_fixture("forms/main.c"), "patched.s");
    ub_assert_contains(patch(folder, "kernel.s", "l1", false), "patched  kernel:1");
    g_assert_cmpstr(output_of(folder, link, NULL), ==, "0 wrong\n");
}

static void test_refusal_stops_nothing(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *input = ub_test_fixture("forms/data-dependent-exit.s");
    ub_assert_contains(patch(folder, input, "l1", false), "may read what it stores");
    ub_test_run_ok(folder, UB_WORDS("cmp", input, "patched.s"));
}

static void test_selection(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_run_ok(folder, UB_WORDS("cp", ub_test_fixture("patch/state.s"), "it's here.s"));
    static const char *const choices[][2] = {
        {"--function", "uses_x87"}, {"--loop", "uses_x87:1"}, {"--loop", "it's here.s:37"}};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        const char *summary =
            ub_test_run_ok(folder, UB_WORDS(ub_test_ubound(), "patch", "it's here.s", choices[i][0],
                                            choices[i][1]))
                ->out;
        ub_assert_contains(summary, "patched  uses_x87:1");
        ub_assert_contains(summary, "with 1 twin ");
        ub_assert_contains(summary, "'it'\\''s here.patched.s'");
    }
}

static void test_bad_usage(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_run_ok(folder, UB_WORDS("cp", ub_test_fixture("forms/prefixes.s"), "in.s"));
    ub_test_write(folder, "broken.s", "\tret\n\tnonsense %rax\n");
    patch(folder, "in.s", "l1", false);
    static const char *const cases[][4] = {
        {"in.s", "--function", "absent", "no function 'absent'"},
        {"in.s", "--loop", "kernel:2", "no loop 'kernel:2'"},
        {"in.s", "--variant", "l4", "unknown variant 'l4'; there are l1, reg"},
        {"in.s", "-o", "./in.s", "in.s"},
        {"patched.s", "--variant", "l1", "already patched"},
        {"broken.s", "--variant", "l1", "broken.s:2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ub_test_assert_error(ub_test_run(folder, UB_WORDS(ub_test_ubound(), "patch", cases[i][0],
                                                          cases[i][1], cases[i][2])),
                             2, cases[i][3]);
    g_assert_false(ub_test_exists(folder, "in.patched.s"));
    g_assert_false(ub_test_exists(folder, "broken.patched.s"));
    ub_test_run_ok(folder, UB_WORDS("cmp", ub_test_fixture("forms/prefixes.s"), "in.s"));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *path = g_strconcat("/patch/form/", forms[i].name, NULL);
        g_test_add_data_func(path, &forms[i], test_form);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *path = g_strconcat("/patch/program/", programs[i].name, NULL);
        g_test_add_data_func(path, &programs[i], test_program);
    }
    g_test_add_func("/patch/program/rust", test_rust);
    g_test_add_func("/patch/exception-after-replaced-loop", test_exception_after_replaced_loop);
    g_test_add_func("/patch/results-that-steer-nothing", test_results_that_steer_nothing);
    g_test_add_func("/patch/lines-stay", test_lines_stay);
    g_test_add_func("/patch/unusual-state", test_unusual_state);
    g_test_add_func("/patch/refusal-stops-nothing", test_refusal_stops_nothing);
    g_test_add_func("/patch/selection", test_selection);
    g_test_add_func("/patch/bad-usage", test_bad_usage);
    return g_test_run();
}
