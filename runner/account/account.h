/* From a log to the entries of a result, as numbers. It touches no process and no file. */
#ifndef UBOUND_ACCOUNT_H
#define UBOUND_ACCOUNT_H

#include "runner/account/estimate.h"

/* Times are of all runs together. */
typedef struct {
    int scope;         /* UB_NONE for the pool of small loops */
    GArray *members;   /* int: the scopes in that pool; else NULL */
    double rest_share; /* the part of the rest's time that it has */
    double seconds;    /* with those in shared-access calls */
    double access_seconds, kernel_seconds, fault_seconds, refault_seconds, signal_seconds;
    bool runs_outside; /* it also has much time that --under leaves out */
    int samples;
    UbEstimate estimate;
    UbReason reason; /* why it has no headroom */
} UbAccountEntry;

/* Sorts anew, so that scopes with too little evidence are part of the function or the rest around
 * them, where that has windows enough. */
UbSortedLog *ub_join_weak_scopes(const UbSortedLog *sorted);

/* UbAccountEntry, for all that has time. With `may_pool`, loops that have too little evidence alone
 * are judged together. */
GArray *ub_account(const UbSortedLog *sorted, bool may_pool);

typedef struct {
    int sample;
    double seconds; /* that the entry has of it */
} UbSampleShare;

/* UbSampleShare, for one of those entries. The caller owns the array. */
GArray *ub_list_samples(const UbSortedLog *sorted, const GArray *entries,
                        const UbAccountEntry *entry);

#endif
