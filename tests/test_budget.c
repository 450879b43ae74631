/* The budget for slowing a program, followed through made-up runs. */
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
        budget->samples++;
        budget->spent[UB_COST_SAMPLES] += program.sample_cost;
        budget->spent[UB_COST_OTHER] += program.other_share * period;
        if (!ub_budget_allows_window(budget))
            continue;
        budget->spent[UB_COST_WINDOWS] += program.window_cost;
        budget->last_window = budget->seconds;
        run.windows++;
        run.windows_in_second_half += budget->seconds > program.seconds / 2;
    }
    return run;
}

static void test_share_is_kept_and_used(void) {
    const double shares[] = {0.02, 0.05, 0.2};
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        Run done = run((Program){20, .sample_cost = 50e-6, .window_cost = 10e-3}, shares[i]);
        g_assert_cmpfloat(ub_budget_spent(&done.budget), <, 1.1 * shares[i] * 20);
        g_assert_cmpfloat(ub_budget_spent(&done.budget), >, 0.4 * shares[i] * 20);
        g_assert_cmpint(done.windows_in_second_half, >, done.windows / 4);
    }
}

static void test_costly_samples_are_rarer(void) {
    Run cheap = run((Program){2, .sample_cost = 5e-6, .window_cost = 1e-3}, share);
    Run costly = run((Program){2, .sample_cost = 200e-6, .window_cost = 1e-3}, share);
    g_assert_cmpint(costly.budget.samples, <, cheap.budget.samples / 2);
    g_assert_cmpint(costly.windows, >, cheap.windows / 4);
}

static void test_short_run_gets_windows(void) {
    Run done = run((Program){0.2, .sample_cost = 20e-6, .window_cost = 1e-3}, share);
    g_assert_cmpint(done.windows, >=, 4);
    g_assert_cmpfloat(ub_budget_spent(&done.budget), <, 0.1);
}

static void test_log_of_long_run_is_small(void) {
    Run done = run((Program){3600, .sample_cost = 1e-6, .window_cost = 1e-6}, share);
    g_assert_cmpint(done.budget.samples, <, 500000);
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
    g_assert_false(ub_budget_allows_window(&budget));
    budget.spent[UB_COST_WINDOWS] = share * 10 / 2;
    budget.spent[UB_COST_CAUSES] = 10;
    g_assert_false(ub_budget_allows_causes(&budget));
    g_assert_true(ub_budget_allows_window(&budget));
}

static void test_costly_anchors_take_turns(void) {
    enum { FREE, COSTLY, CHEAP, ANCHORS };
    const double costs[ANCHORS] = {[COSTLY] = 2 * share, [CHEAP] = share / 1000};
    UbBudget budget = {.share = share};
    bool are_in[ANCHORS] = {true, true, true};
    double late_seconds_in = 0;
    while (budget.seconds < 60) {
        double span = ub_budget_span_seconds(&budget);
        budget.seconds += span;
        for (int i = 0; i < ANCHORS; i++)
            budget.spent[UB_COST_COUNTING] += are_in[i] * costs[i] * span;
        late_seconds_in += budget.seconds > 30 && are_in[COSTLY] ? span : 0;
        ub_budget_choose_anchors(&budget, costs, are_in, ANCHORS);
        g_assert_true(are_in[FREE] && are_in[CHEAP]);
    }
    g_assert_cmpfloat(ub_budget_spent(&budget), <, share * budget.seconds * 0.6);
    g_assert_cmpfloat(late_seconds_in, >, 0.5);
}

/* Each would be cheap alone. */
static void test_many_anchors_keep_the_share(void) {
    enum { ANCHORS = 200 };
    double costs[ANCHORS];
    bool are_in[ANCHORS];
    for (int i = 0; i < ANCHORS; i++) {
        costs[i] = share / 100 * (1 + 1e-3 * i);
        are_in[i] = true;
    }
    UbBudget budget = {share, .seconds = 10, .spent[UB_COST_COUNTING] = share * 10};
    ub_budget_choose_anchors(&budget, costs, are_in, ANCHORS);
    double cost = 0;
    for (int i = 0; i < ANCHORS; i++)
        cost += are_in[i] * costs[i];
    g_assert_cmpfloat(cost, >, 0);
    g_assert_cmpfloat(cost, <, share / 2);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/budget/share-is-kept-and-used", test_share_is_kept_and_used);
    g_test_add_func("/budget/costly-samples-are-rarer", test_costly_samples_are_rarer);
    g_test_add_func("/budget/short-run-gets-windows", test_short_run_gets_windows);
    g_test_add_func("/budget/log-of-long-run-is-small", test_log_of_long_run_is_small);
    g_test_add_func("/budget/other-costs-leave-some-windows", test_other_costs_leave_some_windows);
    g_test_add_func("/budget/causes-have-own-allowance", test_causes_have_own_allowance);
    g_test_add_func("/budget/costly-anchors-take-turns", test_costly_anchors_take_turns);
    g_test_add_func("/budget/many-anchors-keep-the-share", test_many_anchors_keep_the_share);
    return g_test_run();
}
