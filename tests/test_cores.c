/* A made-up processor with two large cores and a small one. */
#include "runner/machine/topology.h"
#include "tests/support/support.h"

static UbTestFolder *make_cores(void) {
    static const char script[] =
        "cache() { mkdir -p $1; echo $2 >$1/level; echo $3 >$1/type; echo $4 >$1/size;"
        "  echo $5 >$1/ways_of_associativity; echo 64 >$1/coherency_line_size; };"
        "core() { cache cpu$1/cache/index0 1 Instruction 64K 8;"
        "  cache cpu$1/cache/index1 1 Data $3 $4; cache cpu$1/cache/index2 2 Unified $5 16;"
        "  echo $2 >cpu$1/cpu_capacity; };"
        "core 0 1024 48K 12 2048K; core 1 1005 48K 12 2048K; core 2 1024 32K 8 4096K;"
        "core 3 600 48K 12 1024K";
    UbTestFolder *folder = ub_test_folder_new();
    UB_RUN_OK(folder, "sh", "-ec", script);
    return folder;
}

static void test_caches(void) {
    g_autoptr(UbTestFolder) folder = make_cores();
    UbMachine machine = {0};
    ub_describe_caches(ub_test_path(folder, "."), 2, &machine);
    g_assert_cmpfloat(machine.levels[UB_LEVEL_L1].bytes, ==, 32 << 10);
    g_assert_cmpint(machine.levels[UB_LEVEL_L1].ways, ==, 8);
    g_assert_cmpfloat(machine.levels[UB_LEVEL_L2].bytes, ==, 4 << 20);
    g_assert_cmpfloat(machine.levels[UB_LEVEL_L3].bytes, ==, 0);
    g_assert_cmpint(machine.line_bytes, ==, 64);
    g_assert_cmpint(ub_core_kind(ub_test_path(folder, "."), 0).ways, ==, 12);
    g_assert_cmpint(ub_core_kind(ub_test_path(folder, "."), 2).ways, ==, 8);
    g_assert_cmpint(ub_core_kind(ub_test_path(folder, "absent"), 0).sets, >=, 32);
}

static void test_timing_stays_on_its_kind(void) {
    g_autoptr(UbTestFolder) folder = make_cores();
    const char *cores = ub_test_path(folder, ".");
    g_assert_cmpint(ub_choose_timing_core(cores, 0, 1), ==, 1);
    g_assert_cmpint(ub_choose_timing_core(cores, 0, 2), ==, 0);
    g_assert_cmpint(ub_choose_timing_core(cores, 2, 0), ==, 2);
    g_assert_cmpint(ub_choose_timing_core(cores, 0, 3), ==, 0);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cores/caches", test_caches);
    g_test_add_func("/cores/timing-stays-on-its-kind", test_timing_stays_on_its_kind);
    return g_test_run();
}
