/* Whether made-up runs of branches are ones that a predictor learns. */
#include "runner/bound/branches.h"
#include "tests/support/support.h"

enum { ITERATIONS = 2000, WINDOWS = 8, CONDITION = 0x1000, LATCH = 0x1040, OUTER_LATCH = 0x1080 };

static const double learnt = 0.05, unlearnt = 0.4;

/* Appends the branches of one iteration of an outer loop. */
typedef void Shape(GArray *branches, int iteration, GRand *random);

static void branch(GArray *branches, uint64_t from, bool is_taken) {
    g_array_append_val(branches, ((UbBranch){from, is_taken ? from - 0x20 : from + 2}));
}

static void inner_loop(GArray *branches, int trips) {
    for (int i = 1; i <= trips; i++)
        branch(branches, LATCH, i < trips);
}

static void straight(GArray *branches, G_GNUC_UNUSED int iteration, G_GNUC_UNUSED GRand *random) {
    branch(branches, CONDITION, false);
}

static void every_third(GArray *branches, int iteration, G_GNUC_UNUSED GRand *random) {
    branch(branches, CONDITION, iteration % 3 == 0);
}

static void coin(GArray *branches, G_GNUC_UNUSED int iteration, GRand *random) {
    branch(branches, CONDITION, g_rand_boolean(random));
}

static void rare_exception(GArray *branches, G_GNUC_UNUSED int iteration, GRand *random) {
    branch(branches, CONDITION, g_rand_int_range(random, 0, 2000) == 0);
}

static void fixed_trips(GArray *branches, G_GNUC_UNUSED int iteration,
                        G_GNUC_UNUSED GRand *random) {
    inner_loop(branches, 50);
}

static void random_trips(GArray *branches, G_GNUC_UNUSED int iteration, GRand *random) {
    inner_loop(branches, g_rand_int_range(random, 2, 20));
}

/* That of the last window. With `repeats`, all have the same data. */
static double novelty_of(Shape *shape, int windows, bool repeats) {
    UbBranchHistory *history = ub_branch_history_new();
    double novelty = 0;
    for (int window = 0; window < windows; window++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(repeats ? 0 : (guint32)window);
        g_autoptr(GArray) branches = g_array_new(false, false, sizeof(UbBranch));
        for (int i = 0; i < ITERATIONS; i++) {
            shape(branches, window * ITERATIONS + i, random);
            branch(branches, OUTER_LATCH, true);
        }
        novelty = ub_branch_novelty(history, (UbBranch *)branches->data, (int)branches->len);
    }
    ub_branch_history_free(history);
    return novelty;
}

static void test_hardly_any_change(void) {
    g_assert_cmpfloat(novelty_of(straight, 1, false), ==, 0);
    g_assert_cmpfloat(novelty_of(rare_exception, WINDOWS, false), ==, 0);
    UbBranchHistory *history = ub_branch_history_new();
    g_assert_cmpfloat(ub_branch_novelty(history, NULL, 0), ==, 0);
    ub_branch_history_free(history);
}

static void test_patterns(void) {
    g_assert_cmpfloat(novelty_of(every_third, WINDOWS, false), <, learnt);
    g_assert_cmpfloat(novelty_of(fixed_trips, WINDOWS, false), <, learnt);
}

static void test_chance(void) {
    g_assert_cmpfloat(novelty_of(coin, WINDOWS, false), >, unlearnt);
    g_assert_cmpfloat(novelty_of(coin, WINDOWS, false), <=, 1);
    g_assert_cmpfloat(novelty_of(random_trips, WINDOWS, false), >, unlearnt);
}

static void test_same_random_data_again(void) {
    g_assert_cmpfloat(novelty_of(coin, WINDOWS, true), <, novelty_of(coin, 1, true) / 4);
}

/* Where each step touches a new page, a window holds only a few rows, from anywhere in one. */
static double novelty_of_few_rows(int fewest_trips, int most_trips) {
    enum { SHORT_WINDOWS = 40, ROWS = 7 };
    UbBranchHistory *history = ub_branch_history_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    double sum = 0;
    for (int window = 0; window < 2 * SHORT_WINDOWS; window++) {
        g_autoptr(GArray) branches = g_array_new(false, false, sizeof(UbBranch));
        inner_loop(branches, 1 + window % fewest_trips);
        for (int row = 0; row < ROWS; row++) {
            branch(branches, OUTER_LATCH, true);
            branch(branches, CONDITION, false);
            inner_loop(branches, g_rand_int_range(random, fewest_trips, most_trips + 1));
        }
        double novelty = ub_branch_novelty(history, (UbBranch *)branches->data, (int)branches->len);
        sum += window >= SHORT_WINDOWS ? novelty : 0;
    }
    ub_branch_history_free(history);
    return sum / SHORT_WINDOWS;
}

static void test_few_rows(void) {
    g_assert_cmpfloat(novelty_of_few_rows(12, 12), ==, 0);
    g_assert_cmpfloat(novelty_of_few_rows(2, 20), >, unlearnt);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/branches/hardly-any-change", test_hardly_any_change);
    g_test_add_func("/branches/patterns", test_patterns);
    g_test_add_func("/branches/chance", test_chance);
    g_test_add_func("/branches/same-random-data-again", test_same_random_data_again);
    g_test_add_func("/branches/few-rows", test_few_rows);
    return g_test_run();
}
