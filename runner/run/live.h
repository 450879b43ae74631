/* What the parts of a measurement share while the program runs. */
#ifndef UBOUND_LIVE_H
#define UBOUND_LIVE_H

#include "runner/bound/l1_fit.h"
#include "runner/bound/work.h"
#include "runner/run/budget.h"
#include "runner/run/processes.h"
#include "runner/run/session.h"
#include "runner/run/workers.h"
#include "runner/trace/clock.h"
#include "runner/why/causes.h"
#include "runner/why/transfers.h"

/* Beside each of the log's scopes. */
typedef struct {
    double seconds;            /* of the samples that it had when they were taken */
    GArray *windows, *anchors; /* their indices */
    int counted_samples;
    int failures, cold_windows;
    int findings;        /* windows that started in it, and found another */
    int pages;           /* for its next window */
    GHashTable *callers; /* see ub_note_caller */
    bool is_divided;     /* among callers, so that its anchors' counts are logged for each sample */

    /* Of a loop. */
    UbTwinTimer *twin;
    UbScout *scout; /* may be NULL */
    UbWork *work;
    UbL1Fit *l1_fit;  /* NULL where the user has chosen the method */
    UbCauses *causes; /* with --why; else NULL */
    UbTransfers transfers;
    double iterations, entries; /* all that its own anchor has counted */
    /* A count in each iteration can spoil the prediction of a dispatch, and double its time. Such a
     * loop is counted like other code, at rarer places. */
    bool counts_at_sites;
    double timed_iterations, timed_seconds; /* in its windows, without misses */
} UbLiveScope;

/* Beside each of the log's anchors. */
typedef struct {
    UbImage *image;
    UbLoopPlace place;  /* the loop whose iterations it counts; without one, it counts `site` */
    UbInstruction site; /* at its address in the image; of a loop, once a process has the anchor */
    double instructions, runs; /* in the windows of its scope that have been looked at */
    double scope_seconds;      /* at the end of the last span */
    bool copies_nest, may_use_induction;
    bool was_placed, is_retired;
} UbLiveAnchor;

typedef struct UbOpenWindow UbOpenWindow;

typedef struct {
    int span;         /* of the last brief run that was counted, or UB_NONE */
    int sharing_runs; /* that have been timed for it since */
    int runs;
    double seconds,
        seconds_at_load; /* of CPU time: all runs' after loading, and this one's before */
} UbBriefRuns;

typedef struct {
    const UbSessionSetup *setup;
    UbCodeMap *map;
    UbLog *log;
    GPtrArray *scopes, *anchors; /* UbLiveScope and UbLiveAnchor */
    GHashTable *site_views;      /* UbSiteView, by the bytes of a piece in its image */
    UbScout *scout_of_places;
    UbWorkers *workers;
    UbFootprints *footprints;
    GHashTable *allocation_sites;
    GArray *is_under; /* bool, by call; see ub_is_under */
    GPtrArray *warnings;
    UbBudget budget;
    UbAnchorCost anchor_costs[UB_MAX_PROBES];
    double seconds; /* of all samples in the program's own code */
    int last_owner; /* of a sample */
    int samples_to_hold;

    /* Of the current run. */
    UbTracer *tracer;
    UbProcesses *processes;
    UbOpenWindow *window; /* that is being recorded, or NULL */
    int run;              /* from 0 */
    double brief_seconds; /* see brief_runs.h; 0 unless the run is brief */
    UbBriefRuns brief;
    int64_t start;
    int live_threads;
    int cores; /* that the program may use */
} UbLive;

static inline void ub_charge(UbLive *live, UbCost kind, double seconds) {
    ub_budget_charge(&live->budget, kind, seconds);
}

static inline UbLiveScope *ub_live_scope(const UbLive *live, int index) {
    return live->scopes->pdata[index];
}

/* A loop around cold code is measured as the rest is, and will most likely be joined to that. */
static inline UbScopeKind ub_kind_to_measure(const UbLive *live, int index) {
    const UbLiveScope *scope = ub_live_scope(live, index);
    if (2 * scope->cold_windows > (int)scope->windows->len)
        return UB_SCOPE_REST;
    return scope->counts_at_sites ? UB_SCOPE_FUNCTION : ub_log_scope(live->log, index)->kind;
}

static inline UbLiveAnchor *ub_live_anchor(const UbLive *live, int index) {
    return live->anchors->pdata[index];
}

#endif
