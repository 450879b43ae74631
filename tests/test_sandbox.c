/* The sandbox runs a stopped thread's future, and the recorder tells what that was. */
#include <math.h>
#include <sys/wait.h>

#include "runner/measure/series.h"
#include "tests/support/future.h"

enum { LENGTH = 300, STRIDE = 24 };

static void test_stores_stay_inside(void) {
    UbTestFuture future = ub_test_record_future("future.c", "stores");
    g_autoptr(UbCourse) course =
        ub_course_new(future.recording, ub_test_first_loop(future.recording));
    g_assert_cmpint(course->arrivals->len, ==, LENGTH);
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    uint64_t first = 0;
    for (int i = 0; i < LENGTH; i++) {
        ub_list_accesses(future.recording, ub_step(future.recording, ub_arrival(course, i)->step),
                         accesses);
        const UbAccess *store = &g_array_index(accesses, UbAccess, accesses->len - 1);
        first = i ? first : store->address;
        g_assert_true(store->logged->stores);
        g_assert_cmpuint(store->address, ==, first + (uint64_t)i * STRIDE);
    }
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

static void test_system_calls_are_barred(void) {
    UbTestFuture future = ub_test_record_future("future.c", "write");
    g_assert_cmpstr(future.recording->obstacle, ==, "makes system calls");
    /* The real code, which the recorder stopped short of. */
    g_autoptr(GError) error = NULL;
    ub_sandbox_run(future.sandbox, *ub_guest_cell(ub_sandbox_memory(future.sandbox), GUEST_PC), 0,
                   GUEST_STOPPED);
    g_assert_false(ub_sandbox_execute(future.sandbox, &error));
    g_assert_cmpstr(error->message, ==, "makes system calls");
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

static void test_fault_ends_recording(void) {
    UbTestFuture future = ub_test_record_future("future.c", "crash");
    g_assert_cmpstr(future.recording->obstacle, ==, "touches memory that cannot be copied");
    g_assert_true(ub_sandbox_is_alive(future.sandbox));
    g_assert_cmpint(WTERMSIG(ub_test_finish_future(&future)), ==, SIGSEGV);
}

static void test_endless_run_is_killed(void) {
    UbTestFuture future = ub_test_record_future("future.c", "stores");
    g_autoptr(GError) error = NULL;
    ub_sandbox_run(future.sandbox,
                   ub_guest_address(ub_sandbox_memory(future.sandbox), ub_guest_spin), 0,
                   GUEST_STOPPED);
    g_assert_false(ub_sandbox_execute(future.sandbox, &error));
    g_assert_cmpstr(error->message, ==, "its copy does not end");
    g_assert_false(ub_sandbox_is_alive(future.sandbox));
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

/* Two phases of equal time, with a headroom of 10 and of 1. The probe rests in the second. */
static void test_series_weighs_phases(void) {
    enum { TIMINGS = 3000 };
    UbSeries series = ub_series_new();
    for (int i = 0; i < TIMINGS; i++) {
        series.open = i < TIMINGS / 2 ? (UbStretch){{1, 0, 1}, .iterations = 100}
                                      : (UbStretch){{0.25, 0, 1}, 250, .uncounted_seconds = 0.75};
        ub_series_add_timing(&series, (UbTiming){.seconds = 0.001, .intervals = 1});
    }
    g_autoptr(UbResult) result = ub_result_new();
    UbLoopResult *loop = ub_result_add_loop(result);
    ub_series_list_blocks(&series, loop->blocks);
    g_assert_cmpint(loop->blocks->len, <=, 256);
    g_assert_cmpfloat_with_epsilon(ub_loop_total(loop, UB_TIME_ORIGINAL).seconds, TIMINGS, 1e-6);
    g_assert_cmpfloat_with_epsilon(TIMINGS / ub_loop_total(loop, UB_TIME_BOUND).seconds, 2 / 1.1,
                                   0.01);
    ub_series_clear(&series);
}

static double bound_error(int timings, double step) {
    UbSeries series = ub_series_new();
    for (int i = 0; i <= timings; i++) {
        series.open = (UbStretch){{1, 0, 1}, .iterations = 100};
        ub_series_add_timing(&series, (UbTiming){.seconds = 1 - i % 2 * step, .intervals = 1});
    }
    double error = ub_series_bound_error(&series);
    ub_series_clear(&series);
    return error;
}

static void test_series_error(void) {
    g_assert_true(isnan(bound_error(0, 0.4)));
    g_assert_cmpfloat(bound_error(8, 0), ==, 0);
    g_assert_cmpfloat_with_epsilon(bound_error(8, 0.4), 0.1, 1e-9);
    g_assert_cmpfloat_with_epsilon(bound_error(32, 0.4), 0.05, 1e-9);
}

static void test_series_survives_interruption(void) {
    enum { TIMINGS = 25 };
    UbSeries series = ub_series_new();
    for (int i = 0; i < TIMINGS; i++) {
        series.open = (UbStretch){{1, 0, 1}, .iterations = 1};
        ub_series_add_timing(&series, (UbTiming){i == TIMINGS / 2 ? 10 : 1, .intervals = 1});
    }
    g_autoptr(UbResult) result = ub_result_new();
    UbLoopResult *loop = ub_result_add_loop(result);
    ub_series_list_blocks(&series, loop->blocks);
    UbSampledTime bound = ub_loop_total(loop, UB_TIME_BOUND);
    g_assert_cmpfloat_with_epsilon(bound.seconds / TIMINGS, 1, 0.05);
    g_assert_cmpfloat(sqrt(bound.variance) / bound.seconds, <, 0.05);
    ub_series_clear(&series);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sandbox/stores-stay-inside", test_stores_stay_inside);
    g_test_add_func("/sandbox/system-calls-are-barred", test_system_calls_are_barred);
    g_test_add_func("/sandbox/fault-ends-recording", test_fault_ends_recording);
    g_test_add_func("/sandbox/endless-run-is-killed", test_endless_run_is_killed);
    g_test_add_func("/series/weighs-phases", test_series_weighs_phases);
    g_test_add_func("/series/error", test_series_error);
    g_test_add_func("/series/survives-interruption", test_series_survives_interruption);
    return g_test_run();
}
