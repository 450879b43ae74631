/* Run times' names, launchers' variables, and what follows from made-up ranks. */
#include <math.h>

#include "runner/judge/judge.h"
#include "runner/judge/merge.h"
#include "runner/report/result_text.h"
#include "runner/symbols/runtime_names.h"
#include "runner/trace/rank.h"
#include "tests/support/records.h"
#include "tests/support/support.h"

static void assert_calls(UbCallKind kind, const char *const names[]) {
    for (; *names; names++)
        if (ub_kind_of_call(*names) != kind)
            g_error("%s is of kind %d, not %d", *names, ub_kind_of_call(*names), kind);
}

static void test_calls(void) {
    assert_calls(UB_CALL_WAIT,
                 UB_WORDS("MPI_Send", "PMPI_Waitall", "mpi_barrier_", "MPI_Get_count",
                          "GOMP_barrier", "__kmpc_barrier", "shmem_barrier_all",
                          "shmem_long_sum_to_all", "shmem_broadcast64", "shmem_set_lock",
                          "_gfortran_caf_sync_all", "_gfortran_caf_co_sum", "gasnet_AMPoll",
                          "gasnete_barrier_wait"));
    assert_calls(UB_CALL_ACCESS,
                 UB_WORDS("shmem_long_g", "shmem_double_p", "shmem_putmem_nbi",
                          "shmem_int_atomic_add", "_gfortran_caf_get", "_gfortran_caf_sendget",
                          "MPI_Put", "mpi_get_", "gasnete_put_nb", "gasnete_get_nbi_bulk"));
    assert_calls(UB_CALL_SETUP, UB_WORDS("MPI_Init_thread", "mpi_finalize_", "shmem_init",
                                         "_gfortran_caf_init", "gasnet_attach"));
    assert_calls(UB_CALL_OWN,
                 UB_WORDS("mpi_mul", "MPIRandomAccess", "shmem_create", "shmem_", "memcpy"));
}

static void test_files(void) {
    g_assert_cmpint(ub_kind_of_file("/lib/libgomp.so.1.0.0"), ==, UB_CODE_THREADS);
    g_assert_cmpint(ub_kind_of_file("/opt/libgasnet-ibv-par.so"), ==, UB_CODE_MESSAGES);
    g_assert_cmpint(ub_kind_of_file("/bin/mca_solver"), ==, UB_CODE_PROGRAM);
    g_assert_cmpint(ub_kind_of_file("/lib/libc.so.6"), ==, UB_CODE_SYSTEM);
    g_assert_cmpint(ub_kind_of_file("/libmpi.so/libcrypto.so"), ==, UB_CODE_PROGRAM);
}

static void test_variables(void) {
    UbRank rank;
    g_assert_true(ub_find_rank(
        (char *[]){"SLURM_PROCID=0", "OMPI_COMM_WORLD_RANK=3", "OMPI_COMM_WORLD_SIZE=8", NULL},
        &rank));
    g_assert_true(rank.number == 3 && rank.count == 8);
    g_assert_true(
        ub_find_rank((char *[]){"SLURM_PROCID=5", "SLURM_STEP_NUM_TASKS=6", NULL}, &rank));
    g_assert_true(rank.number == 5 && rank.count == 6);
    g_assert_false(ub_find_rank((char *[]){"PMI_RANK=../x", NULL}, &rank));
}

/* A rank of 4 s that works for `busy` of them, in one loop. */
static UbResult *rank_result(int number, const char *function, double busy, double headroom) {
    UbResult *result = ub_test_result(4);
    UbRankResult *rank = ub_result_add_rank(result);
    rank->rank = number;
    rank->seconds = 4;
    rank->working_seconds = busy;
    rank->waiting_share = 1 - busy / 4;
    rank->has_ended = true;
    result->waiting_seconds = 4 - busy;
    UbLoopResult *loop = ub_test_add_loop(result, function, busy, headroom);
    loop->rank_parts = g_array_new(false, false, sizeof(UbRankPart));
    g_array_append_val(loop->rank_parts, ((UbRankPart){rank, busy, NAN}));
    ub_judge(result);
    return result;
}

static UbResult *job_of(UbResult *one, UbResult *other) {
    g_autoptr(UbMerger) merger = ub_merger_new();
    ub_merger_add(merger, one);
    ub_merger_add(merger, other);
    return ub_merger_finish(merger);
}

static void test_slowest_rank(void) {
    g_autoptr(UbResult) stuck =
        job_of(rank_result(1, "stream", 1, 4), rank_result(0, "divide", 4, 1));
    const UbRankResult *light = stuck->ranks->pdata[1];
    ub_assert_near(light->stall_share, 0.75 / 4, 1e-9);
    ub_assert_near(light->computing_share, 0.25 / 4, 1e-9);
    ub_assert_near(stuck->headroom.estimate, 1, 1e-9);
    ub_assert_near(stuck->imbalance, 1.6, 1e-9);
    g_assert_cmpfloat(stuck->programs[UB_ORIGINAL].cpu_seconds, ==, 8);
    ub_assert_near(stuck->time.waiting, 3.0 / 8, 1e-9);

    g_autoptr(UbResult) overtaken =
        job_of(rank_result(0, "stream", 4, 8), rank_result(1, "divide", 2, 1));
    ub_assert_near(overtaken->headroom.estimate, 2, 1e-9);
}

static void test_repeated_rank(void) {
    g_autoptr(UbResult) result = job_of(rank_result(0, "f", 1, 1), rank_result(0, "f", 3, 1));
    g_assert_cmpuint(result->ranks->len, ==, 1);
    g_assert_cmpfloat(((const UbRankResult *)result->ranks->pdata[0])->waiting_share, ==, 0.5);
    g_assert_cmpfloat(result->programs[UB_ORIGINAL].cpu_seconds, ==, 4);
}

static void test_data_in_l1_in_some_runs(void) {
    for (int resident_runs = 1; resident_runs <= 2; resident_runs++) {
        UbResult *runs[] = {rank_result(0, "f", 3, 1), rank_result(0, "f", 1, 1)};
        for (int i = 0; i < resident_runs; i++)
            ((UbLoopResult *)runs[i]->loops->pdata[0])->stays_in_l1 = true;
        g_autoptr(UbResult) result = job_of(runs[0], runs[1]);
        g_assert_cmpint(((const UbLoopResult *)result->loops->pdata[0])->stays_in_l1, ==,
                        resident_runs == 2);
    }
}

static void test_unequal_repeats(void) {
    g_autoptr(UbMerger) merger = ub_merger_new();
    for (int file = 0; file < 3; file++)
        ub_merger_add(merger, rank_result(MIN(file, 1), "f", file + 1, 1));
    g_autoptr(UbResult) result = ub_merger_finish(merger);
    g_assert_cmpfloat(result->programs[UB_ORIGINAL].cpu_seconds, ==, 8);
    g_assert_cmpfloat(((const UbLoopResult *)result->loops->pdata[0])->seconds, ==, 3.5);
    g_assert_cmpint(result->threads, ==, 2);
}

static void test_rank_without_verdict(void) {
    UbResult *unsure = rank_result(1, "f", 3, 4);
    ((UbLoopResult *)unsure->loops->pdata[0])->is_disturbed = true;
    ub_judge(unsure);
    g_autoptr(UbResult) result = job_of(rank_result(0, "f", 4, 4), unsure);
    ub_assert_near(result->headroom.estimate, 4, 1e-9);
}

static void test_many_ranks(void) {
    g_autoptr(UbMerger) merger = ub_merger_new();
    for (int rank = 0; rank < 100; rank++)
        ub_merger_add(merger, rank_result(rank, "f", rank == 57 ? 4 : 1, 1));
    g_autoptr(UbResult) result = ub_merger_finish(merger);
    g_autofree char *text = ub_result_to_text(result, false);
    ub_assert_contains(text, "WAITS MOST IN\n     57 ");
    ub_assert_contains(text, "92 ranks in between");
}

static void test_access_split(void) {
    g_autoptr(UbResult) result = ub_test_result(20);
    UbLoopResult *some = ub_test_add_loop(result, "some", 10, 4),
                 *most = ub_test_add_loop(result, "most", 10, 2);
    some->access_seconds = 2;
    most->access_seconds = 9;
    ub_judge(result);
    ub_assert_near(some->headroom.estimate, 2.5, 1e-9);
    g_assert_cmpint(most->verdict, ==, UB_VERDICT_UNKNOWN);
    ub_assert_near(result->time.waiting, 0.55, 1e-9);
    g_autofree char *text = ub_result_to_text(result, false);
    ub_assert_contains(text, "local computing 20%, local stalls 60%, shared-access calls 20%");
    ub_assert_contains(text, "local computing 5%, local stalls 5%, shared-access calls 90%");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ranks/calls", test_calls);
    g_test_add_func("/ranks/files", test_files);
    g_test_add_func("/ranks/variables", test_variables);
    g_test_add_func("/ranks/slowest-rank", test_slowest_rank);
    g_test_add_func("/ranks/repeated-rank", test_repeated_rank);
    g_test_add_func("/ranks/unequal-repeats", test_unequal_repeats);
    g_test_add_func("/ranks/rank-without-verdict", test_rank_without_verdict);
    g_test_add_func("/ranks/many-ranks", test_many_ranks);
    g_test_add_func("/ranks/access-split", test_access_split);
    g_test_add_func("/ranks/data-in-l1-in-some-runs", test_data_in_l1_in_some_runs);
    return g_test_run();
}
