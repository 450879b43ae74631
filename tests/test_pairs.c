/* The statistics of paired runs, on seeded times. */
#include "runner/account/pairs.h"
#include "runner/compare/paired_runs.h"
#include "tests/support/support.h"

enum { EXPERIMENTS = 2000, SIDES = 2 };

/* A machine whose speed wanders, and where a run is now and then held up. */
typedef struct {
    GRand *random;
    double ratio, scatter, speed;
    int claims;
    GArray *seconds[SIDES];
    GString *order;
} Experiment;

static bool run_side(void *context, int side, G_GNUC_UNUSED GError **error) {
    Experiment *e = context;
    e->speed *= exp(g_rand_double_range(e->random, -1, 1) * e->scatter / 2);
    double delay = g_rand_int_range(e->random, 0, 10) == 0 ? 5 * e->scatter : 0;
    double seconds = (side ? e->ratio : 1) * e->speed *
                     (1 + delay + g_rand_double_range(e->random, -1, 1) * e->scatter);
    ub_note_repeat(&e->seconds[side], seconds);
    g_string_append_c(e->order, (char)('a' + side));
    return true;
}

static UbInterval ratio_of(const Experiment *e) {
    return ub_paired_ratio(e->seconds[1], e->seconds[0], e->claims);
}

static bool conclude(void *context, bool *is_settled, G_GNUC_UNUSED GError **error) {
    const Experiment *e = context;
    *is_settled = ub_may_stop(e->seconds[0]->len, ratio_of(e));
    return true;
}

static UbInterval run_experiment(Experiment e, double budget) {
    e.speed = 1;
    g_string_truncate(e.order, 0);
    g_assert_true(ub_run_in_pairs(
        &(UbPairedRuns){"", budget, run_side, conclude, NULL, .context = &e}, NULL));
    UbInterval ratio = ratio_of(&e);
    for (int side = 0; side < SIDES; side++)
        g_array_unref(e.seconds[side]);
    return ratio;
}

/* The share of experiments in which any of the claims' intervals lacks the value. */
static double share_without(double value, double ratio, double scatter, int claims) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) order = g_string_new(NULL);
    int count = 0;
    g_random_set_seed(1);
    for (int i = 0; i < EXPERIMENTS; i++) {
        bool lacks = false;
        for (int claim = 0; claim < claims; claim++) {
            UbInterval found = run_experiment(
                (Experiment){random, ratio, scatter, .claims = claims, .order = order}, INFINITY);
            lacks |= value < found.low || value > found.high;
        }
        count += lacks;
    }
    return (double)count / EXPERIMENTS;
}

static void test_noise_is_no_difference(void) {
    static const double scatters[] = {0.005, 0.03, 0.1, 0.3};
    for (size_t i = 0; i < G_N_ELEMENTS(scatters); i++) {
        g_assert_cmpfloat(share_without(1, 1, scatters[i], 1), <=, 0.05);
        g_assert_cmpfloat(share_without(1, 1, scatters[i], 5), <=, 0.05);
    }
}

static void test_gain_is_found(void) {
    g_assert_cmpfloat(share_without(1, 0.9, 0.03, 1), >, 0.95);
    g_assert_cmpfloat(share_without(1, 0.5, 0.3, 3), >, 0.95);
    g_assert_cmpfloat(share_without(0.5, 0.5, 0.1, 1), <=, 0.05);
}

static void test_order_is_balanced(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) order = g_string_new(NULL);
    run_experiment((Experiment){random, 1, 0.3, .order = order}, INFINITY);
    g_assert_cmpuint(order->len, >, 16);
    g_assert_true(g_regex_match_simple("^(abba|baab)+$", order->str, 0, 0));
    run_experiment((Experiment){random, 2, 0.001, .order = order}, INFINITY);
    g_assert_cmpuint(order->len, ==, 8);
}

static void test_one_pair_proves_little(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) order = g_string_new(NULL);
    UbInterval ratio = run_experiment((Experiment){random, 1.5, 0, .order = order}, -1);
    g_assert_cmpuint(order->len, ==, 2);
    g_assert_cmpint(ub_outcome_of(ratio), ==, UB_OUTCOME_NONE);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pairs/noise-is-no-difference", test_noise_is_no_difference);
    g_test_add_func("/pairs/gain-is-found", test_gain_is_found);
    g_test_add_func("/pairs/order-is-balanced", test_order_is_balanced);
    g_test_add_func("/pairs/one-pair-proves-little", test_one_pair_proves_little);
    return g_test_run();
}
