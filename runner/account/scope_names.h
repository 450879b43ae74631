/* What an entry of the account is called. */
#ifndef UBOUND_SCOPE_NAMES_H
#define UBOUND_SCOPE_NAMES_H

#include "runner/account/account.h"

/* A loop; or without one, a function. */
typedef struct {
    UbLoopPlace place;
    int routine;
    const char *callee;
} UbEntryName;

/* A loop's entry goes by the loop or the recursive function that has most of its time, which may be
 * one that it calls. `named` gets that loop, if it is one. A pool gets its largest members. */
UbLoopResult *ub_add_named_entry(UbResult *result, const UbSortedLog *sorted, UbCodeMap *map,
                                 const UbAccountEntry *account, UbEntryName *named);

#endif
