/* Turns the account of a log into the entries of a result, with names and lines. */
#ifndef UBOUND_ENTRIES_H
#define UBOUND_ENTRIES_H

#include "runner/account/account.h"

typedef struct {
    const UbLog *log;
    UbCodeMap *map; /* that has the log's images */
    UbMethodChoice choice;
    bool may_pool;
    /* Adds to a measured loop's entry what the log does not hold. */
    void (*describe)(const UbAccountEntry *account, UbLoopResult *entry, void *context);
    void *context;
    bool knows_allocations;
} UbEntrySource;

/* The result has its runs, times and page faults already, and its ranks in the log's order. */
void ub_add_entries(const UbEntrySource *source, UbResult *result);

#endif
