#ifndef UBOUND_MERGE_RANKS_H
#define UBOUND_MERGE_RANKS_H

#include "ubound/result.h"

/* Sorts the ranks, and replaces repeats of one by their mean. */
void ub_merge_ranks(UbResult *result);

#endif
