/* A headroom and its interval, from made-up blocks of time. */
#include <math.h>

#include "runner/compare/profile.h"
#include "tests/support/support.h"

#define assert_near(value, expected) ub_assert_near(value, expected, 1e-3)

enum { RUNS = 3, SAMPLES = 100, TRIALS = 1000 };

static GArray *new_blocks(guint count) {
    return g_array_set_size(g_array_new(false, true, sizeof(UbTimeBlock)), count);
}

static void set_times(GArray *blocks, UbTimeKind kind, const double *seconds) {
    for (guint i = 0; i < blocks->len; i++)
        g_array_index(blocks, UbTimeBlock, i).times[kind] =
            (UbSampledTime){.seconds = seconds[i], .samples = SAMPLES};
}

static UbInterval measure(const GArray *blocks) {
    UbLoopResult entry = {.method = UB_METHOD_TWIN};
    ub_measure_by_blocks(&entry, blocks);
    g_assert_cmpint(entry.reason, ==, UB_REASON_NONE);
    return entry.measured;
}

static void test_one_block(void) {
    g_autoptr(GArray) blocks = new_blocks(1);
    set_times(blocks, UB_TIME_ORIGINAL, (double[]){1});
    set_times(blocks, UB_TIME_BOUND, (double[]){0.25});
    assert_near(measure(blocks).high, 4 * exp(0.1));
}

static void test_drift_cancels(void) {
    g_autoptr(GArray) blocks = new_blocks(RUNS);
    set_times(blocks, UB_TIME_ORIGINAL, (double[]){2.0, 1.0, 1.4});
    set_times(blocks, UB_TIME_BOUND, (double[]){1.0, 1.8, 1.2});
    set_times(blocks, UB_TIME_BESIDE, (double[]){1.0, 1.8, 1.2});
    UbInterval headroom = measure(blocks);
    assert_near(headroom.estimate, 1);
    assert_near(headroom.low, 1);
    assert_near(headroom.high, 4.4 / 4);
}

static void test_disturbed_loop(void) {
    g_autoptr(GArray) blocks = new_blocks(RUNS);
    set_times(blocks, UB_TIME_ORIGINAL, (double[]){1, 1, 1});
    set_times(blocks, UB_TIME_BOUND, (double[]){0.2, 0.2, 0.2});
    set_times(blocks, UB_TIME_BESIDE, (double[]){0.21, 0.2, 0.22});
    assert_near(measure(blocks).estimate, 5);

    g_array_set_size(blocks, 1);
    UbInterval headroom = measure(blocks);
    assert_near(headroom.estimate, 1.05);
    assert_near(headroom.high, 5);
}

static UbSampledTime *owner_by_twin(const UbSample *sample, void *times) {
    return &((UbSampledTime *)times)[sample->twin ? UB_TIME_BOUND : UB_TIME_ORIGINAL];
}

static UbInterval sample_runs(GRand *random, double twin_share) {
    static const UbLinkedTwin twin;
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(UbSample));
    g_autoptr(GArray) blocks = new_blocks(RUNS);
    for (guint block = 0; block < blocks->len; block++) {
        g_array_set_size(samples, 0);
        for (int i = 0; i < SAMPLES; i++) {
            UbSample sample = {.twin = g_rand_double(random) < twin_share ? &twin : NULL,
                               .seconds = 1e-3};
            g_array_append_val(samples, sample);
        }
        ub_profile_tally(&(UbProfile){.samples = samples}, owner_by_twin,
                         g_array_index(blocks, UbTimeBlock, block).times);
    }
    return measure(blocks);
}

static void test_coverage(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int covered = 0;
    double spread = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        UbInterval headroom = sample_runs(random, 0.25);
        covered += headroom.low <= 3 && 3 <= headroom.high;
        spread += headroom.high / headroom.low / TRIALS;
    }
    g_assert_cmpint(covered, >=, 0.95 * TRIALS);
    g_assert_cmpfloat(spread, <, 4);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/blocks/one-block", test_one_block);
    g_test_add_func("/blocks/drift-cancels", test_drift_cancels);
    g_test_add_func("/blocks/disturbed-loop", test_disturbed_loop);
    g_test_add_func("/blocks/coverage", test_coverage);
    return g_test_run();
}
