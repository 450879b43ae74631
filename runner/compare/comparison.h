/* The experiment behind `ubound compare`: an original and a patched binary, run in turn. */
#ifndef UBOUND_COMPARISON_H
#define UBOUND_COMPARISON_H

#include "ubound/error.h"
#include "ubound/result.h"

typedef struct {
    const char *paths[UB_SIDE_COUNT];
    const char *const *arguments;  /* for both; ends with NULL */
    const char *input;             /* the file that each run reads as standard input */
    const char *const *source_map; /* see UbSurroundings */
    int core;
    double timeout; /* seconds for one run; 0 for no limit */
} UbComparisonSetup;

typedef struct UbComparison UbComparison;

/* Runs nothing yet. The setup's input must outlive the comparison. */
UbComparison *ub_comparison_new(const UbComparisonSetup *setup, GError **error);
void ub_comparison_free(UbComparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbComparison, ub_comparison_free)

/* Until the result, which it judges, is settled or that many seconds are used up. */
bool ub_comparison_run(UbComparison *comparison, double budget,
                       void (*show_progress)(const char *line), GError **error);

/* Borrowed. */
UbResult *ub_comparison_result(const UbComparison *comparison);

#endif
