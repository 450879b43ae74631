/* Real OpenMP, MPI and PGAS programs. Nothing here needs two threads to run at the same moment. */
#include "runner/result/result_reader.h"
#include "tests/support/measured.h"

#define TWO_RANKS                                                                                  \
    "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", "2", "--mca", "pml",     \
        "ob1", "--mca", "btl", "self,vader"

static UbTestFolder *folder_with(const char *compiler, const char *name) {
    UbTestFolder *folder = ub_test_folder_new();
    g_autofree char *source = g_strdup_printf("../../bench/parallel/%s.c", name);
    UB_RUN_OK(folder, compiler, "-O2", "-g", "-falign-loops=64", "-fopenmp",
              ub_test_fixture(source));
    return folder;
}

static UbResult *read_result(UbTestFolder *folder) {
    json_decref(ub_test_load_result(folder));
    return ub_read_result(ub_test_path(folder, "result.json"), NULL);
}

static UbResult *measure(UbTestFolder *folder, const char *const words[]) {
    const UbTestRun *run = ub_test_measure(folder, words);
    if (run->status != 0)
        g_error("status %d: %s", run->status, run->err);
    return read_result(folder);
}
#define MEASURE(folder, ...) measure(folder, UB_WORDS(__VA_ARGS__))

static const UbLoopResult *hottest(const UbResult *result) {
    g_assert_cmpuint(result->loops->len, >, 0);
    return result->loops->pdata[0];
}

static void test_stream(gconstpointer compiler) {
    if (!ub_test_needs_program(compiler))
        return;
    g_autoptr(UbTestFolder) folder = folder_with(compiler, "threads");
    g_autoptr(UbResult) result = MEASURE(folder, "./a.out", "stream", "400");
    const UbLoopResult *loop = hottest(result);
    g_assert_cmpint(loop->reason, ==, UB_REASON_NONE);
    g_assert_cmpint(loop->verdict, ==, UB_VERDICT_MEMORY);
    g_assert_cmpstr(loop->source_function, ==, "stream");
    g_assert_true(loop->is_parallel_region);
    g_assert_cmpint(loop->threads, ==, 2);
    ub_assert_near(loop->least_seconds + loop->elapsed_seconds, loop->seconds, 1e-6);
}

static void test_spinning(gconstpointer compiler) {
    if (!ub_test_needs_program(compiler))
        return;
    g_autoptr(UbTestFolder) folder = folder_with(compiler, "threads");
    g_autoptr(UbResult) result =
        MEASURE(folder, "env", "OMP_WAIT_POLICY=active", "./a.out", "uneven", "250");
    const UbWaitResult *wait = result->waits->pdata[0];
    g_assert_cmpfloat(result->time.waiting, >, 0.02);
    ub_assert_contains(wait->callee, "barrier");
    g_assert_cmpstr(wait->function, ==, "uneven");
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        if (loop->kind != UB_ENTRY_POOL)
            ub_assert_lacks(loop->object, "omp");
    }
    g_assert_cmpfloat(hottest(result)->elapsed_seconds, >, 1.5 * hottest(result)->least_seconds);
}

static UbSharingKind sharing_of_counts(UbTestFolder *folder, const char *kernel) {
    g_autoptr(UbResult) result = MEASURE(folder, "--why", "./a.out", kernel, "500");
    const GPtrArray *arrays = hottest(result)->diagnosis->arrays;
    if (arrays->len == 0)
        return UB_SHARING_NONE;
    const UbArrayResult *array = arrays->pdata[0];
    g_assert_cmpstr(array->name, ==, "counts");
    g_assert_true(array->is_atomic);
    return array->sharing;
}

static void test_sharing(void) {
    g_autoptr(UbTestFolder) folder = folder_with("gcc", "threads");
    g_assert_cmpint(sharing_of_counts(folder, "neighbours"), ==, UB_SHARING_FALSE);
    g_assert_cmpint(sharing_of_counts(folder, "together"), ==, UB_SHARING_TRUE);
    g_assert_cmpint(sharing_of_counts(folder, "padded"), ==, UB_SHARING_NONE);
}

static void test_namesakes(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbResult) result = MEASURE(folder, ub_test_fixture("run/namesakes.c"));
    g_assert_cmpfloat(result->time.waiting, ==, 0);
    g_assert_cmpfloat(result->time.judged, >, 0.5);
}

static void test_threads_made_again(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", "-pthread", ub_test_fixture("run/rounds.c"));
    g_autoptr(UbResult) lasting = MEASURE(folder, "--why", "./a.out", "10", "30000");
    const UbLoopResult *loop = hottest(lasting);
    g_assert_cmpint(loop->threads, ==, 2);
    g_assert_cmpfloat(loop->elapsed_seconds, >, 1.5 * loop->least_seconds);
    ub_assert_lacks(ub_test_read(folder, "result.json"), "\"sharing\": \"");
    g_autoptr(UbResult) brief = MEASURE(folder, "./a.out", "600", "500");
    g_assert_cmpfloat(brief->time.outside_loops, <, 0.4);
}

/* SIGUSR1 must reach the program once, and the SIGUSR2 that it sends to ubound must not. */
static void test_forwarded_signal(void) {
    static const char script[] =
        "\"$0\" run -- bash -c 'trap \"echo got; got=1\" USR1; kill -USR2 $PPID; echo >ready; "
        "while [ -z \"$got\" ]; do sleep 0.05; done; sleep 0.2' & "
        "while [ ! -e ready ]; do sleep 0.05; done; kill -USR1 $!; wait $!";
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const UbTestRun *run = UB_RUN_OK(folder, "bash", "-c", script, ub_test_ubound());
    g_assert_cmpstr(run->out, ==, "got\n");
    ub_assert_contains(run->err, "exit 0");
}

static void assert_second_rank_waits(const UbResult *result) {
    g_assert_cmpuint(result->ranks->len, ==, 2);
    const UbRankResult *heavy = result->ranks->pdata[0], *light = result->ranks->pdata[1];
    g_assert_cmpint(light->rank, ==, 1);
    g_assert_cmpfloat(light->waiting_share, >, 0.6);
    g_assert_cmpfloat(heavy->computing_share, >, light->computing_share);
    g_assert_cmpfloat(result->imbalance, >, 1.3);
    const UbWaitResult *wait = light->waits->pdata[0];
    g_assert_cmpstr(wait->callee, ==, "MPI_Allreduce");
    g_assert_true(g_str_has_suffix(wait->file, "ranks.c"));
    g_assert_true(light->has_ended);
}

static void test_local_ranks(void) {
    if (!ub_test_needs_program("mpirun"))
        return;
    g_autoptr(UbTestFolder) folder = folder_with("mpicc", "ranks");
    const char *native = UB_RUN_OK(folder, "mpirun", TWO_RANKS, "./a.out", "20", "16")->out;
    const UbTestRun *run = UB_MEASURE(folder, "mpirun", TWO_RANKS, "./a.out", "20", "16");
    g_assert_cmpstr(run->out, ==, native);
    ub_assert_contains(run->err, "MPI_Allreduce in main, ranks.c:");
    g_autoptr(UbResult) result = read_result(folder);
    assert_second_rank_waits(result);
}

#define EACH_RANK "mpirun", TWO_RANKS, ub_test_ubound(), "run", "--json", "out.%r.json", "./a.out"

static void test_file_for_each_rank(void) {
    if (!ub_test_needs_program("mpirun"))
        return;
    g_autoptr(UbTestFolder) folder = folder_with("mpicc", "ranks");
    ub_assert_contains(UB_RUN_OK(folder, EACH_RANK, "20", "16")->err, "ubound report out.*.json");
    UB_RUN_OK(folder, ub_test_ubound(), "report", "out.1.json", "out.0.json", "--json",
              "result.json");
    g_autoptr(UbResult) result = read_result(folder);
    assert_second_rank_waits(result);
    g_assert_cmpint(hottest(result)->threads, ==, 2);
    ub_assert_contains(UB_RUN_OK(folder, ub_test_ubound(), "report", "out.1.json")->out,
                       "covers 1 of 2 ranks; the first that is missing is rank 0");
}

static void test_rank_dies(void) {
    if (!ub_test_needs_program("mpirun"))
        return;
    g_autoptr(UbTestFolder) folder = folder_with("mpicc", "ranks");
    g_assert_cmpint(ub_test_run(folder, UB_WORDS(EACH_RANK, "300", "4", "1"))->status, !=, 0);
    const char *report =
        UB_RUN_OK(folder, ub_test_ubound(), "report", "out.0.json", "out.1.json")->out;
    ub_assert_contains(report, "iterate");
    ub_assert_contains(report, "killed by");
}

static void assert_access_advice(const UbResult *result, const char *kind) {
    const UbLoopResult *loop = hottest(result);
    g_assert_cmpfloat(loop->access_seconds, >, 0.3 * loop->seconds);
    g_assert_true(((const UbWaitResult *)result->waits->pdata[0])->is_access);
    g_assert_nonnull(loop->diagnosis);
    g_assert_cmpuint(loop->diagnosis->advice->len, >, 0);
    g_assert_cmpstr(((const UbAdvice *)loop->diagnosis->advice->pdata[0])->kind, ==, kind);
}

/* With these, every version of Open MPI reads a neighbour's memory directly. */
#define SHMEM                                                                                      \
    "oshrun", TWO_RANKS, "--mca", "memory", "^patcher", "--mca", "sshmem", "ucx", "-x",            \
        "UCX_TLS=posix,self", "-x", "UCX_PROTO_ENABLE=n", "./a.out"

static void test_shmem(void) {
    if (!ub_test_needs_program("oshrun"))
        return;
    g_autoptr(UbTestFolder) folder = folder_with("oshcc", "pgas");
    g_autoptr(UbResult) own = MEASURE(folder, UB_AMPLE_BUDGET, "--why", SHMEM, "own", "400");
    assert_access_advice(own, "privatise");
    g_autoptr(UbResult) fine = MEASURE(folder, UB_AMPLE_BUDGET, "--why", SHMEM, "fine", "400");
    assert_access_advice(fine, "bulk-transfer");
    UB_MEASURE(folder, "--why", SHMEM, "bulk", "10000");
    ub_assert_lacks(ub_test_read(folder, "result.json"), "bulk-transfer");
}

static void test_coarrays(void) {
    if (!ub_test_needs_program("caf.openmpi"))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "mpif90", "-O2", "-g", "-fcoarray=lib", ub_test_fixture("run/coarray.f90"),
              "-lcaf_openmpi");
    g_autoptr(UbResult) own =
        MEASURE(folder, UB_AMPLE_BUDGET, "--why", "mpirun", TWO_RANKS, "./a.out", "own");
    assert_access_advice(own, "privatise");
    g_autoptr(UbResult) other =
        MEASURE(folder, UB_AMPLE_BUDGET, "--why", "mpirun", TWO_RANKS, "./a.out", "other");
    assert_access_advice(other, "bulk-transfer");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_setenv("OMP_NUM_THREADS", "2", true);
    g_test_add_data_func("/parallel/stream/gcc", "gcc", test_stream);
    g_test_add_data_func("/parallel/stream/clang", "clang", test_stream);
    g_test_add_data_func("/parallel/spinning/gcc", "gcc", test_spinning);
    g_test_add_data_func("/parallel/spinning/clang", "clang", test_spinning);
    g_test_add_func("/parallel/sharing", test_sharing);
    g_test_add_func("/parallel/namesakes", test_namesakes);
    g_test_add_func("/parallel/threads-made-again", test_threads_made_again);
    g_test_add_func("/parallel/forwarded-signal", test_forwarded_signal);
    g_test_add_func("/parallel/local-ranks", test_local_ranks);
    g_test_add_func("/parallel/file-for-each-rank", test_file_for_each_rank);
    g_test_add_func("/parallel/rank-dies", test_rank_dies);
    g_test_add_func("/parallel/shmem", test_shmem);
    g_test_add_func("/parallel/coarrays", test_coarrays);
    return g_test_run();
}
