/* What a sweep found: a result, or a failure, for each benchmark at each point of its axes. As in
 * result.h, a record owns its strings, and they may hold any bytes. */
#ifndef UBOUND_SWEEP_H
#define UBOUND_SWEEP_H

#include "ubound/result.h"

typedef enum {
    UB_STATUS_OK,
    UB_STATUS_BUILD_FAILED,
    UB_STATUS_FAILED,
    UB_STATUS_TIMEOUT,
    UB_STATUS_COUNT
} UbRunStatus;

/* As in results.csv. */
extern const char *const ub_status_names[UB_STATUS_COUNT];

typedef struct {
    char *benchmark;
    GPtrArray *values; /* a string for each of the sweep's axes; NULL where it lacks that axis */
    UbRunStatus status;
    char *problem;    /* one line on why it is not ok; else NULL */
    char *host;       /* NULL if it never ran */
    char *log, *file; /* its log and its JSON file, relative to the sweep's folder; may be NULL */
    UbResult *result; /* judged; NULL unless it is ok, or covers the run up to its timeout */
} UbSweepRun;

/* NULL unless it covers all of the run. */
static inline const UbResult *ub_whole_result(const UbSweepRun *run) {
    return run->status == UB_STATUS_OK ? run->result : NULL;
}

typedef struct {
    char *name;          /* of its suite file, without the folder */
    GPtrArray *axes;     /* their names */
    GPtrArray *runs;     /* UbSweepRun, in the suite's order */
    GPtrArray *warnings; /* strings */
} UbSweep;

UbSweep *ub_sweep_new(const char *name);
void ub_sweep_free(UbSweep *sweep);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbSweep, ub_sweep_free)

/* After all axes. The run starts as ok, with NULL for every value. The sweep owns it. */
UbSweepRun *ub_sweep_add_run(UbSweep *sweep, const char *benchmark);

#endif
