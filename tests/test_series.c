/* How a loop's stretches and timings become a bound and its error. */
#include <math.h>

#include "runner/account/series.h"

/* Two phases of equal time, with a headroom of 10 and of 1. The probe rests in the second. */
static void test_series_weighs_phases(void) {
    enum { TIMINGS = 3000 };
    UbSeries series = ub_series_new();
    for (int i = 0; i < TIMINGS; i++) {
        series.open = i < TIMINGS / 2 ? (UbStretch){{1, 0, 1}, .iterations = 100}
                                      : (UbStretch){{0.25, 0, 1}, 250, .uncounted_seconds = 0.75};
        ub_series_add_timing(&series, (UbTiming){.seconds = 0.001, .intervals = 1});
    }
    g_autoptr(GArray) blocks = g_array_new(false, true, sizeof(UbTimeBlock));
    ub_series_list_blocks(&series, blocks);
    g_assert_cmpint(blocks->len, <=, 256);
    g_assert_cmpfloat_with_epsilon(ub_blocks_total(blocks, UB_TIME_ORIGINAL).seconds, TIMINGS,
                                   1e-6);
    g_assert_cmpfloat_with_epsilon(TIMINGS / ub_blocks_total(blocks, UB_TIME_BOUND).seconds,
                                   2 / 1.1, 0.01);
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
    g_autoptr(GArray) blocks = g_array_new(false, true, sizeof(UbTimeBlock));
    ub_series_list_blocks(&series, blocks);
    UbSampledTime bound = ub_blocks_total(blocks, UB_TIME_BOUND);
    g_assert_cmpfloat_with_epsilon(bound.seconds / TIMINGS, 1, 0.05);
    g_assert_cmpfloat(sqrt(bound.variance) / bound.seconds, <, 0.05);
    ub_series_clear(&series);
}

/* An inner loop with nine tenths of the time becomes a unit of its own. */
static void test_series_keeps_compositions_apart(void) {
    UbSeries series = ub_series_new();
    for (int i = 0; i < 8; i++) {
        double seconds = i < 4 ? 10 : 1;
        series.open = (UbStretch){{seconds, 0, 1}, .iterations = 1};
        series.has_changed = i == 4;
        ub_series_add_timing(&series, (UbTiming){seconds, .intervals = 1});
    }
    g_autoptr(GArray) blocks = g_array_new(false, true, sizeof(UbTimeBlock));
    ub_series_list_blocks(&series, blocks);
    g_assert_cmpfloat_with_epsilon(ub_blocks_total(blocks, UB_TIME_BOUND).seconds, 44, 1e-9);
    ub_series_clear(&series);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/series/weighs-phases", test_series_weighs_phases);
    g_test_add_func("/series/error", test_series_error);
    g_test_add_func("/series/survives-interruption", test_series_survives_interruption);
    g_test_add_func("/series/keeps-compositions-apart", test_series_keeps_compositions_apart);
    return g_test_run();
}
