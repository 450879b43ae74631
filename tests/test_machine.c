/* The machine's figures, their cache, and the command `ubound machine`. */
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner/machine/facilities.h"
#include "runner/machine/machine.h"
#include "runner/result/machine_json.h"
#include "tests/support/command.h"
#include "ubound/backports.h"

/* It has no L3 cache and no wide vectors. */
static const UbMachine example = {
    .hertz = 2e9,
    .line_bytes = 64,
    .levels = {{32768, 8, 2e-9, 64e9},
               {1310720, 0, 7e-9, 32e9},
               {NAN, 0, NAN, NAN},
               {NAN, 0, 90e-9, 8e9}},
    .operations_per_second = {2e9, 4e9, NAN, NAN},
    .balance = 0.25,
};

static void write_cache(const char *text) {
    g_autofree char *path = ub_machine_cache_path();
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

/* With the first `old` replaced, unless it is NULL. */
static void cache_example(const char *old, const char *replacement) {
    json_auto_t *json = ub_figures_to_json(&example);
    char *dumped = json_dumps(json, 0);
    g_autoptr(GString) text = g_string_new(dumped);
    free(dumped);
    if (old)
        g_assert_cmpuint(ub_string_replace(text, old, replacement, 1), ==, 1);
    write_cache(text->str);
}

/* Runs the words with this test's cache folder. They write machine.json, which the caller owns. */
static json_t *report_of(UbTestFolder *folder, const char *const words[], const char **text) {
    g_autofree char *setting = g_strconcat("XDG_CACHE_HOME=", g_get_user_cache_dir(), NULL);
    const UbTestRun *run = ub_test_run_joined(folder, UB_WORDS("env", setting), words);
    g_assert_cmpstr(run->err, ==, "");
    *text = run->out;
    json_t *json = json_load_file(ub_test_path(folder, "machine.json"), 0, NULL);
    g_assert_nonnull(json);
    return json;
}

#define MACHINE ub_test_ubound(), "machine", "--json", "machine.json"

static void test_measures_and_caches(void) {
    cpu_set_t before, after;
    UbMachine machine, cached;
    g_assert_cmpint(sched_getaffinity(0, sizeof before, &before), ==, 0);
    g_assert_false(ub_machine_cached(&cached));
    g_assert_true(ub_machine_get(&machine, NULL));
    g_assert_cmpint(sched_getaffinity(0, sizeof after, &after), ==, 0);
    g_assert_true(CPU_EQUAL(&before, &after));

    if (sysconf(_SC_LEVEL1_DCACHE_LINESIZE) > 0)
        g_assert_cmpint(machine.line_bytes, ==, sysconf(_SC_LEVEL1_DCACHE_LINESIZE));
    g_assert_false(isnan(machine.operations_per_second[1]));
    g_assert_cmpint(!isnan(machine.operations_per_second[2]), ==, ub_test_cpu_has("avx"));
    g_assert_cmpint(!isnan(machine.operations_per_second[3]), ==, ub_test_cpu_has("avx512f"));

    g_assert_true(ub_machine_cached(&cached));
    json_auto_t *measured_json = ub_figures_to_json(&machine);
    json_auto_t *cached_json = ub_figures_to_json(&cached);
    g_assert_true(json_equal(measured_json, cached_json));
}

static void test_damaged_cache(void) {
    static const char *const damage[][2] = {
        {"{", "["},
        {"\"format\": 1", "\"format\": 2"},
        {"\"hertz\": ", "\"hertz\": -"},
        {"\"line_bytes\": 64", "\"line_bytes\": 0"},
        {"\"ways\": 8", "\"ways\": 1e30"},
        {"\"bytes\": 32768", "\"bytes\": \"many\""},
        {"\"bytes\": null", "\"bytes\": 4096"},
        {"\"peaks\": ", "\"peaks\": 3, \"other\": "},
    };
    UbMachine machine = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(damage); i++) {
        cache_example(damage[i][0], damage[i][1]);
        g_assert_false(ub_machine_cached(&machine));
        g_assert_cmpint(machine.line_bytes, ==, 0);
    }
    g_assert_true(ub_machine_get(&machine, NULL));
    g_assert_true(ub_machine_cached(&machine));
}

static void test_unwritable_cache(void) {
    g_assert_cmpint(g_mkdir_with_parents(g_get_user_cache_dir(), 0700), ==, 0);
    g_autofree char *obstacle = g_build_filename(g_get_user_cache_dir(), "ubound", NULL);
    g_assert_true(g_file_set_contents(obstacle, "", 0, NULL));
    UbMachine machine;
    g_assert_true(ub_machine_get(&machine, NULL));
    g_assert_cmpfloat(machine.balance, >, 0);
    g_assert_false(ub_machine_cached(&machine));
}

static void test_report(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    cache_example(NULL, NULL);
    const char *text;
    json_auto_t *json = report_of(folder, UB_WORDS(MACHINE), &text);
    ub_assert_contains(text, "2.00 GHz");
    ub_assert_contains(text, "32 KiB, 8-way");
    ub_assert_contains(text, "1.25 MiB ");
    ub_assert_contains(text, "90.0 ns   180 cycles     8.0 GB/s");
    ub_assert_contains(text, "16 bytes   4.0 G operations/s   2.0 a cycle");
    ub_assert_contains(text, "one double for every 4.0 operations");
    ub_assert_lacks(text, "\nL3");
    ub_assert_lacks(text, "32 bytes");
    g_assert_true(json_is_true(json_object_get(json, "cached")));
    const json_t *absent = json_array_get(json_object_get(json, "levels"), UB_LEVEL_L3);
    g_assert_true(json_is_null(json_object_get(absent, "latency_seconds")));
}

static void test_refresh(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    cache_example(NULL, NULL);
    const char *text;
    json_auto_t *json = report_of(folder, UB_WORDS(MACHINE, "--refresh"), &text);
    ub_assert_lacks(text, "cached");
    UbMachine cached;
    g_assert_true(ub_machine_cached(&cached));
    g_assert_cmpfloat(cached.balance, !=, example.balance);
    double reported = json_real_value(json_object_get(json, "balance"));
    ub_assert_near(cached.balance, reported, 1e-6);
}

static const json_t *facility_field(const json_t *report, const char *name, const char *field) {
    return json_object_get(json_object_get(json_object_get(report, "facilities"), name), field);
}

static void test_forbidden(const void *data) {
    const char *const *words = data;
    const char *name = words[0], *remedy = words[1], *text;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    cache_example(NULL, NULL);
    json_auto_t *allowed = report_of(folder, UB_WORDS(MACHINE), &text);
    if (json_is_false(facility_field(allowed, name, "works"))) {
        g_test_skip(json_string_value(facility_field(allowed, name, "remedy")));
        return;
    }
    g_assert_true(json_is_null(facility_field(allowed, name, "remedy")));
    UB_RUN_OK(folder, "gcc", ub_test_fixture("machine/forbid.c"), "-o", "forbid");
    json_auto_t *forbidden = report_of(folder, UB_WORDS("./forbid", name, MACHINE), &text);
    g_assert_true(json_is_false(facility_field(forbidden, name, "works")));
    ub_assert_contains(json_string_value(facility_field(forbidden, name, "remedy")), remedy);
    ub_assert_contains(text, remedy);
}

static void test_huge_page_settings(void) {
    g_assert_null(ub_huge_page_remedy("[always] madvise never\n"));
    g_assert_null(ub_huge_page_remedy("always [madvise] never\n"));
    ub_assert_contains(ub_huge_page_remedy("always madvise [never]\n"), "echo madvise");
    ub_assert_contains(ub_huge_page_remedy(NULL), "CONFIG_TRANSPARENT_HUGEPAGE");
}

static void test_wrong_usage(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_assert_error(ub_test_run(folder, UB_WORDS(MACHINE, "extra")), 2, "extra");
    ub_test_assert_error(
        ub_test_run(folder, UB_WORDS(ub_test_ubound(), "machine", "--json", "absent/m.json")), 2,
        "absent/m.json");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_autoptr(UbTestFolder) cache = ub_test_folder_new();
    g_setenv("XDG_CACHE_HOME", ub_test_path(cache, "."), true);
    g_test_add_func("/machine/measures-and-caches", test_measures_and_caches);
    g_test_add_func("/machine/damaged-cache", test_damaged_cache);
    g_test_add_func("/machine/unwritable-cache", test_unwritable_cache);
    g_test_add_func("/machine/report", test_report);
    g_test_add_func("/machine/refresh", test_refresh);
    g_test_add_data_func("/machine/forbidden/ptrace", UB_WORDS("ptrace", "SYS_PTRACE"),
                         test_forbidden);
    g_test_add_data_func("/machine/forbidden/seccomp", UB_WORDS("seccomp", "SECCOMP_FILTER"),
                         test_forbidden);
    g_test_add_data_func("/machine/forbidden/huge-pages", UB_WORDS("huge-pages", "THP_DISABLE"),
                         test_forbidden);
    g_test_add_func("/machine/huge-page-settings", test_huge_page_settings);
    g_test_add_func("/machine/wrong-usage", test_wrong_usage);
    return g_test_run();
}
