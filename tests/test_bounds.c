/* What keeps the bound of a tight loop right: an exact scout, and fit in L1. */
#include "runner/bound/l1_fit.h"
#include "tests/support/future.h"

enum { GENERAL_REGISTERS = 16 };

static UbSnapshot snapshot_of(const UbTestFuture *future) {
    return (UbSnapshot){future->sandbox, future->recorder, future->recording,
                        .state = &future->state};
}

/* Nearly all steps are the shape's, but the loop in main is entered first. */
static UbLoopTrace *trace_of_shape(const UbRecording *recording) {
    const UbPiece *piece = ub_step(recording, (int)recording->steps->len / 2)->piece;
    return ub_loop_trace_new(recording, (UbLoopPlace){piece->function, piece->loop});
}

static void run_slices(const UbSnapshot *snapshot, const UbLoopTrace *trace, UbScout *scout,
                       UbSliceKind kind, uint64_t registers[GENERAL_REGISTERS]) {
    g_assert_true(ub_scout_prepare(scout, snapshot, trace, NULL));
    ub_recorder_seek(snapshot->recorder, ub_arrival(trace, 0)->step);
    const int lengths[] = {1, 0, 123};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++)
        ub_scout_run(scout, snapshot, trace, &(UbSlice){kind, .iterations = lengths[i]});
    g_assert_true(ub_sandbox_execute(snapshot->sandbox, NULL));
    memcpy(registers, ub_guest_cell(ub_sandbox_memory(snapshot->sandbox), GUEST_REGISTERS),
           GENERAL_REGISTERS * sizeof *registers);
}

/* Timed slices stop by the limit, and untimed ones by a countdown. */
static void test_exact(const void *shape) {
    UbTestFuture future = ub_test_record_future("counted.c", shape);
    UbSnapshot snapshot = snapshot_of(&future);
    g_autoptr(UbLoopTrace) trace = trace_of_shape(future.recording);
    UbScout *scout = ub_scout_new(trace->place, true);
    g_assert_true(ub_scout_is_exact(scout, trace));
    ub_recorder_prepare_replays(future.recorder);
    uint64_t by_limit[GENERAL_REGISTERS], by_countdown[GENERAL_REGISTERS];
    run_slices(&snapshot, trace, scout, UB_SLICE_LONG, by_limit);
    run_slices(&snapshot, trace, scout, UB_SLICE_UNTIMED, by_countdown);
    g_assert_cmpmem(by_limit, sizeof by_limit, by_countdown, sizeof by_countdown);

    g_autoptr(UbSlicePlan) plan = ub_scout_plan(scout, &snapshot, trace);
    int short_slices = 0;
    for (guint w = 0; w < plan->slices->len; w++) {
        const UbSlice *slice = &g_array_index(plan->slices, UbSlice, w);
        short_slices += slice->kind == UB_SLICE_SHORT;
        for (int i = 1; slice->kind != UB_SLICE_UNTIMED && i <= slice->iterations; i++)
            g_assert_false(ub_arrival(trace, slice->first + i)->is_entry);
    }
    g_assert_cmpint(short_slices, >, 0);
    ub_scout_free(scout);
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

static void test_inexact(const void *shape) {
    UbTestFuture future = ub_test_record_future("counted.c", shape);
    g_autoptr(UbLoopTrace) trace = trace_of_shape(future.recording);
    UbScout *scout = ub_scout_new(trace->place, true);
    g_assert_false(ub_scout_is_exact(scout, trace));
    ub_scout_free(scout);
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

static bool is_dispatch_loop(const char *shape) {
    UbTestFuture future = ub_test_record_future("counted.c", shape);
    g_autoptr(UbLoopTrace) trace = trace_of_shape(future.recording);
    g_assert_cmpint(trace->iterations, >, 100);
    bool is_one = ub_is_dispatch_loop(trace);
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
    return is_one;
}

static void test_dispatch(void) {
    g_assert_true(is_dispatch_loop("dispatch"));
    g_assert_false(is_dispatch_loop("rotated"));
}

static void test_loop_is_left_into_lower_frame(void) {
    UbTestFuture future = ub_test_record_future("counted.c", "retry-before-frame");
    int step = (int)future.recording->steps->len / 4;
    const UbPiece *piece = ub_step(future.recording, step)->piece;
    g_assert_cmpint(piece->function->loop_count, ==, 2);
    g_autoptr(UbLoopTrace) trace =
        ub_loop_trace_new(future.recording, (UbLoopPlace){piece->function, piece->function->loops});
    g_assert_cmpint(trace->entries, ==, trace->iterations);
    g_assert_cmpint(trace->outside, >, (gint64)10 * trace->inside);
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

static double count_by(int width, int64_t step, int64_t stepped, uint64_t unstepped) {
    const uint64_t start = 0xfedcba9876543210;
    uint64_t mask = width == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX;
    UbCountCells before = {1, 2, 3}, after = before;
    after.at_entries += start & mask;
    after.at_exits += (start + (uint64_t)stepped * (uint64_t)step) & mask;
    after.unstepped += unstepped;
    return ub_iterations_between(&(UbCounting){UB_COUNT_BY_INDUCTION, .width = width, .step = step},
                                 &before, &after);
}

static void test_wrapped_counts(void) {
    const int64_t steps[] = {1, -1, 8, -24, 1000003, (int64_t)0x9e3779b97f4a7c15};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_assert_cmpfloat(count_by(4, steps[i], 200000000, 5), ==, 200000005);
        g_assert_cmpfloat(count_by(8, steps[i], 7000000000, 5), ==, 7000000005);
        g_assert_cmpfloat(count_by(8, steps[i], -9, 0), ==, -9);
    }
}

static bool stays_in_l1(const char *shape, int recordings, double share_of_time, bool has_threads) {
    UbTestFuture future = ub_test_record_future("counted.c", shape);
    UbSnapshot snapshot = snapshot_of(&future);
    snapshot.footprints = has_threads ? ub_footprints_new() : NULL;
    UbL1Fit *fit = ub_l1_fit_new();
    for (int i = 0; i < recordings; i++)
        ub_l1_fit_observe(fit, &snapshot, i * share_of_time, i);
    bool stays = ub_stays_in_l1(fit);
    ub_l1_fit_free(fit);
    g_clear_pointer(&snapshot.footprints, ub_footprints_free);
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
    return stays;
}

static void test_fit(void) {
    g_assert_true(stays_in_l1("upwards", 10, 1, false));
    g_assert_false(stays_in_l1("upwards", 2, 1, false));
    g_assert_false(stays_in_l1("upwards", 10, 0.5, false));
    g_assert_false(stays_in_l1("upwards", 10, 1, true));
    g_assert_false(stays_in_l1("shared", 10, 1, false));
    g_assert_false(stays_in_l1("non-temporal", 10, 1, false));
    g_assert_false(stays_in_l1("one-set", 10, 1, false));
}

static void add_shapes(const char *group, const char *const shapes[], GTestDataFunc test) {
    for (; *shapes; shapes++) {
        g_autofree char *path = g_strconcat(group, *shapes, NULL);
        g_test_add_data_func(path, *shapes, test);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    add_shapes(
        "/bounds/exact/",
        UB_WORDS("upwards", "narrow", "downwards", "to-zero", "rotated", "derived", "wide-step"),
        test_exact);
    add_shapes("/bounds/inexact/", UB_WORDS("counter-as-index", "sentinel"), test_inexact);
    g_test_add_func("/bounds/loop-is-left-into-lower-frame", test_loop_is_left_into_lower_frame);
    g_test_add_func("/bounds/dispatch", test_dispatch);
    g_test_add_func("/bounds/wrapped-counts", test_wrapped_counts);
    g_test_add_func("/bounds/fit", test_fit);
    return g_test_run();
}
