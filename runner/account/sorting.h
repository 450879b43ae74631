/* Gives each sample, window and anchor of a log to its scope. */
#ifndef UBOUND_SORTING_H
#define UBOUND_SORTING_H

#include "runner/account/price.h"

typedef struct {
    GArray *samples, *windows, *anchors; /* their indices */
    UbWitnesses witnesses;               /* of the windows that were timed for it */
    double outside_seconds; /* of samples that --under leaves out, and so are not among those */
    double unseen_share;    /* of its samples: those in routines that none of its windows ran */
} UbScopeRecords;

typedef struct {
    int anchor;
    double runs;
} UbHits;

/* All of this is of the window's scope alone. */
typedef struct {
    GArray *hits;
    double instructions, share; /* and their share of the window's */
    double price;               /* of an instruction; NAN after a failure */
    UbDoubt doubt;
    double seconds_sampled; /* the real time that it stands for */
} UbSortedWindow;

typedef struct {
    const UbLog *log;
    UbMethodChoice choice;
    int *owners;             /* by frame */
    UbScopeRecords *records; /* by scope */
    UbSortedWindow *windows;
    double *worths;    /* by anchor: about the seconds without misses that one run stands for */
    double *variances; /* by sample: what it adds to that of its scope's counted time */
} UbSortedLog;

UbSortedLog *ub_sort_log(const UbLog *log, UbMethodChoice choice);

/* As if some scopes had never been found: what was theirs goes to the scopes around them. */
UbSortedLog *ub_sort_log_without(const UbSortedLog *whole, const bool *is_left_out);

void ub_sorted_log_free(UbSortedLog *sorted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbSortedLog, ub_sorted_log_free)

/* Whose its first sample is in the other sorting; UB_NONE without one. */
int ub_heir_of(const UbSortedLog *whole, int scope, const int *other_owners);

#endif
