/* The budget for slowing a program, followed through made-up runs. */
#include <math.h>

#include "runner/run/budget.h"
#include "tests/support/support.h"

static const double share = 0.05;

typedef struct {
    double seconds;
    double sample_cost, window_cost;
    double other_share; /* of its time, which the program loses whatever ubound does */
} Program;

typedef struct {
    UbBudget budget;
    int windows, windows_in_second_half;
} Run;

static Run run(Program program, double allowed_share) {
    Run run = {.budget.share = allowed_share};
    UbBudget *budget = &run.budget;
    while (budget->seconds < program.seconds) {
        double period = ub_budget_sample_period(budget);
        g_assert_cmpfloat(period, >, 1e-4);
        budget->seconds += period;
        ub_budget_charge(budget, UB_COST_SAMPLES, program.sample_cost);
        ub_budget_charge(budget, UB_COST_OTHER, program.other_share * period);
        if (!ub_budget_allows_window(budget, 0))
            continue;
        ub_budget_charge(budget, UB_COST_WINDOWS, program.window_cost);
        ub_budget_note_window(budget);
        run.windows++;
        run.windows_in_second_half += budget->seconds > program.seconds / 2;
    }
    return run;
}

static void test_share_is_kept_and_used(void) {
    const double shares[] = {0.02, 0.05, 0.2};
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        Run done = run((Program){20, .sample_cost = 50e-6, .window_cost = 10e-3}, shares[i]);
        g_assert_cmpfloat(done.budget.all_spent, <, 1.1 * shares[i] * 20);
        g_assert_cmpfloat(done.budget.all_spent, >, 0.4 * shares[i] * 20);
        g_assert_cmpint(done.windows_in_second_half, >, done.windows / 4);
    }
}

static void test_costly_samples_are_rarer(void) {
    Run cheap = run((Program){2, .sample_cost = 5e-6, .window_cost = 1e-3}, share);
    Run costly = run((Program){2, .sample_cost = 200e-6, .window_cost = 1e-3}, share);
    g_assert_cmpint(costly.budget.charges[UB_COST_SAMPLES], <,
                    cheap.budget.charges[UB_COST_SAMPLES] / 2);
    g_assert_cmpint(costly.windows, >, cheap.windows / 4);
}

static double period_after(bool is_as_before, double counted_samples) {
    UbBudget budget = {share, .seconds = 2};
    for (int i = 0; i < 200; i++) {
        ub_budget_charge(&budget, UB_COST_SAMPLES, 80e-6);
        ub_budget_note_owner(&budget, is_as_before, counted_samples);
    }
    return ub_budget_sample_period(&budget);
}

static void test_samples_go_where_they_tell(void) {
    double changing = period_after(false, NAN);
    g_assert_cmpfloat(period_after(true, NAN), >, 3 * changing);
    g_assert_cmpfloat(period_after(true, 1000), >, 3 * changing);
    g_assert_cmpfloat(period_after(true, 2), <, changing);
}

static void test_reserve(void) {
    UbBudget budget = {share, .seconds = 10, .spent[UB_COST_WINDOWS] = share * 10 / 2,
                       .windows = 100};
    g_assert_true(ub_budget_allows_window(&budget, 10));
    g_assert_false(ub_budget_allows_window(&budget, 100));
}

static void test_short_run_gets_windows(void) {
    Run done = run((Program){0.2, .sample_cost = 20e-6, .window_cost = 1e-3}, share);
    g_assert_cmpint(done.windows, >=, 4);
    g_assert_cmpfloat(done.budget.all_spent, <, 0.1);
}

static void test_log_of_long_run_is_small(void) {
    Run done = run((Program){3600, .sample_cost = 1e-6, .window_cost = 1e-6}, share);
    g_assert_cmpint(done.budget.charges[UB_COST_SAMPLES], <, 500000);
    g_assert_cmpint(done.windows, <, 30000);
    g_assert_cmpfloat(ub_budget_span_seconds(&done.budget), >, 1);
    g_assert_cmpfloat(ub_budget_span_seconds(&(UbBudget){.share = share}), >, 0);
}

static void test_other_costs_leave_some_windows(void) {
    Program program = {10, .sample_cost = 20e-6, .window_cost = 2e-3};
    Run undisturbed = run(program, share);
    program.other_share = 10 * share;
    Run disturbed = run(program, share);
    g_assert_cmpint(disturbed.windows, <, undisturbed.windows);
    g_assert_cmpint(disturbed.windows, >, undisturbed.windows / 10);
}

static void test_causes_have_own_allowance(void) {
    UbBudget budget = {share, .seconds = 10, .spent[UB_COST_WINDOWS] = 10};
    g_assert_true(ub_budget_allows_causes(&budget));
    g_assert_false(ub_budget_allows_window(&budget, 0));
    budget.spent[UB_COST_WINDOWS] = share * 10 / 2;
    budget.spent[UB_COST_CAUSES] = 10;
    g_assert_false(ub_budget_allows_causes(&budget));
    g_assert_true(ub_budget_allows_window(&budget, 0));
}

/* Returns the share of the time that all have cost. */
static double run_anchors(const double *rates, UbAnchorCost *anchors, int count) {
    static const double span = 0.05;
    UbBudget budget = {share, .seconds = 0};
    g_autofree double *costs = g_new(double, count);
    double cost = 0;
    for (int step = 0; step < 1200; step++) {
        budget.seconds += span;
        for (int i = 0; i < count; i++) {
            costs[i] = anchors[i].is_resting ? NAN : rates[i] * span;
            cost += anchors[i].is_resting ? 0 : costs[i];
        }
        ub_budget_rest_anchors(&budget, span, costs, anchors, count);
    }
    return cost / budget.seconds;
}

static void test_costly_anchors_take_turns(void) {
    enum { FREE, CHEAP, COSTLY, ANCHORS };
    const double rates[ANCHORS] = {0, share / 100, 2 * share};
    UbAnchorCost anchors[ANCHORS] = {0};
    g_assert_cmpfloat(run_anchors(rates, anchors, ANCHORS), <, share / 3);
    g_assert_cmpfloat(anchors[FREE].seconds_in, >, 59);
    g_assert_cmpfloat(anchors[CHEAP].seconds_in, >, 59);
    g_assert_cmpfloat(anchors[COSTLY].seconds_in, >, 2);
}

/* Each would be cheap alone. */
static void test_many_anchors_keep_the_share(void) {
    enum { ANCHORS = 200 };
    double rates[ANCHORS];
    UbAnchorCost anchors[ANCHORS] = {0};
    for (int i = 0; i < ANCHORS; i++)
        rates[i] = share / 100 * (1 + 1e-3 * i);
    g_assert_cmpfloat(run_anchors(rates, anchors, ANCHORS), <, share / 3);
    for (int i = 0; i < ANCHORS; i++)
        g_assert_cmpfloat(anchors[i].seconds_in, >, 2);
}

static void test_pause_of_machine_is_not_charged(void) {
    UbBudget budget = {share, .seconds = 1};
    for (int i = 0; i < 5; i++)
        ub_budget_charge(&budget, UB_COST_WINDOWS, 1e-3);
    ub_budget_charge(&budget, UB_COST_WINDOWS, 0.5);
    g_assert_true(ub_budget_allows_window(&budget, 0));
    g_assert_cmpfloat(budget.all_spent, >, 0.5);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/budget/share-is-kept-and-used", test_share_is_kept_and_used);
    g_test_add_func("/budget/costly-samples-are-rarer", test_costly_samples_are_rarer);
    g_test_add_func("/budget/samples-go-where-they-tell", test_samples_go_where_they_tell);
    g_test_add_func("/budget/reserve", test_reserve);
    g_test_add_func("/budget/short-run-gets-windows", test_short_run_gets_windows);
    g_test_add_func("/budget/log-of-long-run-is-small", test_log_of_long_run_is_small);
    g_test_add_func("/budget/other-costs-leave-some-windows", test_other_costs_leave_some_windows);
    g_test_add_func("/budget/causes-have-own-allowance", test_causes_have_own_allowance);
    g_test_add_func("/budget/costly-anchors-take-turns", test_costly_anchors_take_turns);
    g_test_add_func("/budget/many-anchors-keep-the-share", test_many_anchors_keep_the_share);
    g_test_add_func("/budget/pause-of-machine-is-not-charged",
                    test_pause_of_machine_is_not_charged);
    return g_test_run();
}
