/* The one budget for slowing the program, and what follows from it. These are pure functions. */
#ifndef UBOUND_BUDGET_H
#define UBOUND_BUDGET_H

#include <stdbool.h>

typedef enum {
    UB_COST_SAMPLES,
    UB_COST_WINDOWS,
    UB_COST_COUNTING,
    UB_COST_CAUSES, /* of --why, which has its own allowance */
    UB_COST_OTHER,  /* start-up, and stops for signals and new threads */
    UB_COST_KINDS
} UbCost;

/* Times are elapsed seconds. It starts zeroed, but for the share. */
typedef struct {
    double share;   /* of the program's time */
    double seconds; /* for which the program has worked */
    double spent[UB_COST_KINDS];
    int charges[UB_COST_KINDS];
    double all_spent;   /* with what the machine's own pauses have added */
    double steadiness;  /* the share of recent samples that had the owner of the one before */
    double last_window; /* in `seconds` */
    int windows;
    int steady_samples; /* the last ones in a row that had it */
    bool lacks_counts;
} UbBudget;

/* One that is far above the usual is a pause of the machine, which the program would have had too.
 * It must not cost the windows of the next seconds. */
void ub_budget_charge(UbBudget *budget, UbCost kind, double seconds);

/* For each sample. A time is uncertain only where its owner changes, so steady samples grow apart.
 * `counted_samples` are all that the owner has had with its anchor in; NAN while that is out. */
void ub_budget_note_owner(UbBudget *budget, bool is_as_before, double counted_samples);
double ub_budget_sample_period(const UbBudget *budget);

/* With that many more to spare. */
bool ub_budget_allows_window(const UbBudget *budget, double reserve);
void ub_budget_note_window(UbBudget *budget);

bool ub_budget_allows_causes(const UbBudget *budget);

/* For how long the anchors should count before they are looked at again. */
double ub_budget_span_seconds(const UbBudget *budget);

/* In seconds of the program. It starts zeroed. */
typedef struct {
    double seconds_in, cost; /* so far */
    double debt;             /* its cost beyond its part of the budget */
    bool is_resting;
} UbAnchorCost;

/* After a span of that length, decides which anchors rest. `costs` has what each has cost in it, or
 * NAN for one that was out. */
void ub_budget_rest_anchors(const UbBudget *budget, double seconds, const double *costs,
                            UbAnchorCost *anchors, int count);

#endif
