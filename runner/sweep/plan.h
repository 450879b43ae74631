/* A suite expanded into builds and runs. Points whose builds have the same commands share one. */
#ifndef UBOUND_SWEEP_PLAN_H
#define UBOUND_SWEEP_PLAN_H

#include "runner/sweep/recipe.h"

enum { UB_MOST_RUNS = 100000 };

typedef struct {
    char *id; /* safe as a file's name; stays the same as long as the commands do */
    const UbBenchmark *benchmark;
    const UbRecipe *recipe; /* of its first run */
    char *point;            /* the axes that it depends on, such as "opt=-O2 n=500" */
    int levels_up;          /* how far its commands reach with ../ */
    guint builds_in_sweep;
    char *fingerprint; /* from ub_take_fingerprints */
    GPtrArray *runs;   /* borrowed UbPlannedRun */
} UbPlannedBuild;

typedef struct {
    char *id;          /* safe as a file's name; stays the same for a benchmark and a point */
    GPtrArray *values; /* as in UbSweepRun */
    char *point;
    UbRecipe *recipe;
    UbPlannedBuild *build;
    char *fingerprint; /* from ub_take_fingerprints */
} UbPlannedRun;

typedef struct {
    const UbSuite *suite;
    GPtrArray *benchmarks, *builds, *runs;
    GPtrArray *axes, *warnings; /* strings */
} UbPlan;

/* Runs nothing and writes nothing. The suite must outlive the plan. Fails with UB_ERROR_INPUT, and
 * for more than `most_runs` before it expands any. */
UbPlan *ub_plan_new(const UbSuite *suite, const UbFiles *files, guint most_runs, GError **error);
void ub_plan_free(UbPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbPlan, ub_plan_free)

/* The benchmark and the point, for people. The caller frees it. */
char *ub_plan_title(const UbPlannedBuild *build, const char *point);

#endif
