#include "runner/run/budget.h"

#include <glib.h>
#include <math.h>

/* Parts of the budget. Windows get what the others leave, and the report the remainder. */
static const double for_running = 0.95, for_samples = 0.33, for_counting = 0.15;

/* A short run needs some windows too. So it may spend as much as one of this many seconds, and gets
 * that during the first of them. A long run pays it back. */
static const double advance = 1, seconds_for_advance = 0.5;

static const double allowance_of_causes = 0.05;

/* Closer stops would distort the program's time. */
static const double shortest_period = 0.7e-3, longest_period = 24e-3;

/* These keep the log of a long run small. They count until the run's time has grown e-fold. */
enum { MOST_SAMPLES = 4000, MOST_WINDOWS = 500, MOST_SPANS = 100 };

enum { STEADINESS_MEMORY = 40 /* samples */, STEADY_SAMPLES = 4 };
static const double most_steadiness = 0.96;

/* A costly anchor is in for only a little of the time, which needs its samples all the same. */
static const double more_for_counts = 3, fewest_counted = 40, fewest_counted_per_second = 8;

static const double shortest_span = 0.02;

static double allowed(const UbBudget *budget) {
    return budget->share *
           hypot(budget->seconds, advance * fmin(budget->seconds / seconds_for_advance, 1));
}

void ub_budget_charge(UbBudget *budget, UbCost kind, double seconds) {
    static const double times_the_usual = 3;
    static const double never_unusual[UB_COST_KINDS] = {[UB_COST_SAMPLES] = 0.15e-3,
                                                        [UB_COST_WINDOWS] = 1.5e-3,
                                                        [UB_COST_COUNTING] = INFINITY,
                                                        [UB_COST_CAUSES] = INFINITY,
                                                        [UB_COST_OTHER] = 5e-3};
    double usual = budget->spent[kind] / MAX(budget->charges[kind], 1);
    budget->spent[kind] += fmin(seconds, fmax(times_the_usual * usual, never_unusual[kind]));
    budget->charges[kind]++;
    budget->all_spent += seconds;
}

static double spent(const UbBudget *budget) {
    double sum = 0;
    for (int kind = 0; kind < UB_COST_KINDS; kind++)
        sum += budget->spent[kind];
    return sum;
}

double ub_budget_sample_period(const UbBudget *budget) {
    double cost = budget->spent[UB_COST_SAMPLES] / MAX(budget->charges[UB_COST_SAMPLES], 1);
    double rate = budget->seconds > 0 ? allowed(budget) / budget->seconds : budget->share;
    double part =
        for_samples * (budget->lacks_counts ? more_for_counts : sqrt(1 - budget->steadiness));
    return CLAMP(fmax(cost / (part * rate), budget->seconds / MOST_SAMPLES), shortest_period,
                 longest_period);
}

void ub_budget_note_owner(UbBudget *budget, bool is_as_before, double counted_samples) {
    budget->steady_samples = is_as_before ? budget->steady_samples + 1 : 0;
    budget->lacks_counts =
        budget->steady_samples >= STEADY_SAMPLES &&
        counted_samples < fewest_counted + fewest_counted_per_second * budget->seconds;
    budget->steadiness += (is_as_before * most_steadiness - budget->steadiness) / STEADINESS_MEMORY;
}

/* Costs that nothing can hold down leave windows a part all the same. */
bool ub_budget_allows_window(const UbBudget *budget, double reserve) {
    double all = for_running * allowed(budget);
    double others = spent(budget) - budget->spent[UB_COST_WINDOWS] - budget->spent[UB_COST_CAUSES];
    double left = fmax(all - others, all - (for_samples + for_counting) * allowed(budget));
    return budget->spent[UB_COST_WINDOWS] * (1 + reserve / MAX(budget->windows, 1)) < left &&
           budget->seconds - budget->last_window >= budget->seconds / MOST_WINDOWS;
}

void ub_budget_note_window(UbBudget *budget) {
    budget->last_window = budget->seconds;
    budget->windows++;
}

bool ub_budget_allows_causes(const UbBudget *budget) {
    return budget->spent[UB_COST_CAUSES] < allowance_of_causes * budget->seconds;
}

double ub_budget_span_seconds(const UbBudget *budget) {
    return fmax(budget->seconds / MOST_SPANS, shortest_span);
}

static int ascending(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

/* The share of the time that each may cost, so that all keep the allowance. What the cheap ones
 * leave goes to the others. */
static double part_of_each(double allowance, const UbAnchorCost *anchors, int count) {
    g_autofree double *rates = g_new(double, count + 1);
    for (int i = 0; i < count; i++)
        rates[i] = anchors[i].seconds_in > 0 ? anchors[i].cost / anchors[i].seconds_in : 0;
    qsort(rates, (size_t)count, sizeof *rates, ascending);
    int cheap = 0;
    while (cheap + 1 < count && rates[cheap] * (count - cheap) <= allowance)
        allowance -= rates[cheap++];
    return allowance / MAX(count - cheap, 1);
}

/* Each may get into some debt, and then rests until it has paid half of that. */
void ub_budget_rest_anchors(const UbBudget *budget, double seconds, const double *costs,
                            UbAnchorCost *anchors, int count) {
    for (int i = 0; i < count; i++) {
        anchors[i].seconds_in += isnan(costs[i]) ? 0 : seconds;
        anchors[i].cost += isnan(costs[i]) ? 0 : costs[i];
    }
    double part = part_of_each(
        (for_counting + for_samples * (1 - sqrt(1 - budget->steadiness)) / 2) * budget->share,
        anchors, count);
    for (int i = 0; i < count; i++) {
        UbAnchorCost *anchor = &anchors[i];
        anchor->debt = fmax(anchor->debt + (isnan(costs[i]) ? 0 : costs[i]) - part * seconds, 0);
        anchor->is_resting = anchor->debt > part * advance / (anchor->is_resting ? 4 : 2);
    }
}
