/* Random loop nests, compiled in several ways: a patched program prints what the original does, and
 * one with replaced loops still ends without a fault.
 *
 * For a longer campaign, set UBOUND_PROPERTY_SEED (the first) and UBOUND_PROPERTY_COUNT (of
 * seeds). A failure names its seed and leaves its files in place. */
#include "tests/support/command.h"
#include "tests/support/emulator.h"
#include "tests/support/generator.h"
#include "tests/support/seeds.h"

enum { KERNELS = 12, DEFAULT_SEEDS = 2 };

typedef struct {
    const char *name;
    const char *const *command;
    bool is_emulated;
} Build;

#define ARM_GCC "aarch64-linux-gnu-gcc"
#define ARM_CLANG "clang", "--target=aarch64-linux-gnu"

static const Build builds[] = {
    {"gcc-O0", UB_WORDS("gcc", "-O0")},
    {"gcc-O1-intel", UB_WORDS("gcc", "-O1", "-masm=intel")},
    {"gcc-O2-debug", UB_WORDS("gcc", "-O2", "-g")},
    {"gcc-Os-pic", UB_WORDS("gcc", "-Os", "-fPIC")},
    {"gcc-O3", UB_WORDS("gcc", "-O3", "-funroll-loops", "-fstack-protector-strong")},
    {"gcc-O3-native", UB_WORDS("gcc", "-O3", "-march=native", "-ffast-math", "-masm=intel")},
    {"clang-O0", UB_WORDS("clang", "-O0", "-fPIC")},
    {"clang-O2-intel", UB_WORDS("clang", "-O2", "-g", "-masm=intel")},
    {"clang-O3-native", UB_WORDS("clang", "-O3", "-march=native", "-fPIC")},
    {"aarch64-gcc-O0", UB_WORDS(ARM_GCC, "-O0", "-mbranch-protection=standard"), true},
    {"aarch64-gcc-Os-pic", UB_WORDS(ARM_GCC, "-Os", "-fpic", "-g"), true},
    {"aarch64-gcc-O3", UB_WORDS(ARM_GCC, "-O3", "-funroll-loops", "-fstack-protector-strong"),
     true},
    {"aarch64-gcc-sve",
     UB_WORDS(ARM_GCC, "-O3", "-ffast-math", "-march=armv8.4-a+sve",
              "-mbranch-protection=standard"),
     true},
    {"aarch64-clang-O0", UB_WORDS(ARM_CLANG, "-O0", "-fPIC"), true},
    {"aarch64-clang-sve",
     UB_WORDS(ARM_CLANG, "-O3", "-g", "-mcpu=neoverse-v1", "-mbranch-protection=standard"), true},
};

typedef struct {
    UbTestFolder *folder;
    const Build *build;
    unsigned seed;
} Trial;

/* Whether the functions that the loops call are in a file of their own. */
static bool is_apart(const Trial *trial) {
    return trial->seed % 2 == 0;
}

static const char *link_and_run(const Trial *trial, const char *kernels, const char *helpers) {
    bool is_emulated = trial->build->is_emulated;
    ub_test_run_joined(trial->folder, trial->build->command,
                       UB_WORDS("-g0", "-o", "program", kernels, "driver.o",
                                is_apart(trial) ? helpers : "-lm", "-lm",
                                is_emulated ? "-static" : NULL));
    return is_emulated ? ub_test_emulate(trial->folder, "./program")
                       : UB_RUN_OK(trial->folder, "./program")->out;
}

static const char *patch_and_run(const Trial *trial, const char *const options[]) {
    g_autofree char *shown = g_strjoinv(" ", (char **)options);
    g_test_message("seed %u, patch %s, in %s", trial->seed, shown,
                   ub_test_path(trial->folder, "."));
    ub_test_run_joined(
        trial->folder,
        UB_WORDS(ub_test_ubound(), "patch", "kernels.s", is_apart(trial) ? "helpers.s" : NULL),
        options);
    ub_assert_contains(ub_test_read(trial->folder, "kernels.patched.s"), "ubound");
    return link_and_run(trial, "kernels.patched.s", "helpers.patched.s");
}

/* Returns whether a twin has called another. */
static bool check_seed(const Trial *trial) {
    const guint32 seeds[] = {trial->seed, g_str_hash(trial->build->name)};
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seeds, G_N_ELEMENTS(seeds));
    g_autofree char *kernels = ub_generate_kernels(random, KERNELS);
    ub_test_write(trial->folder, "kernels.c", kernels);
    ub_test_run_joined(trial->folder, trial->build->command,
                       UB_WORDS("-w", "-I", ub_test_fixture("property"), "-S", "kernels.c",
                                is_apart(trial) ? "-DAPART" : NULL));
    ub_test_run_joined(trial->folder, trial->build->command,
                       UB_WORDS("-S", ub_test_fixture("property/helpers.c")));
    const char *expected = link_and_run(trial, "kernels.s", "helpers.s");
    g_autofree char *last_kernel = g_strdup_printf("kernel%d:", KERNELS - 1);

    /* The variants that take work out share the seeds and builds between them. */
    const char *const reducing[] = {"mem", "no-div", "no-reduction", "control"};
    size_t turn = trial->seed + 2 * (size_t)(trial->build - builds);
    const char *const variants[] = {"l1", "reg", reducing[turn % G_N_ELEMENTS(reducing)]};
    bool has_calls = false;
    for (size_t v = 0; v < G_N_ELEMENTS(variants); v++) {
        g_assert_cmpstr(patch_and_run(trial, UB_WORDS("--variant", variants[v])), ==, expected);
        has_calls |= ub_test_run(trial->folder, UB_WORDS("grep", "-aqE", "(callq?|bl)\\s+.Lubound",
                                                         "kernels.patched.s"))
                         ->status == 0;
        /* Every kernel gets fresh data, so all of them can be replaced at once. */
        ub_assert_contains(patch_and_run(trial, UB_WORDS("--variant", variants[v], "--replace")),
                           last_kernel);
    }
    return has_calls;
}

static void test_build(const void *data) {
    const Build *build = data;
    if (!ub_test_needs_program(build->command[0]) ||
        (build->is_emulated && !ub_test_needs_aarch64()))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_run_joined(
        folder, build->command,
        UB_WORDS("-O1", "-fno-fast-math", "-c", ub_test_fixture("property/driver.c")));
    UbTestSeeds seeds = ub_test_seeds(DEFAULT_SEEDS);
    bool has_calls = false;
    for (unsigned seed = seeds.first; seed < seeds.end; seed++)
        has_calls |= check_seed(&(Trial){folder, build, seed});
    g_assert_true(has_calls);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autofree char *path = g_strconcat("/property/", builds[i].name, NULL);
        g_test_add_data_func(path, &builds[i], test_build);
    }
    return g_test_run();
}
