/* Whether a program's branches follow patterns that a predictor learns in the long run.
 *
 * A replay meets a predictor that has not seen them. Run again and again, it meets one that has
 * learnt even what is random. This says which of the two is like the program. */
#ifndef UBOUND_BRANCHES_H
#define UBOUND_BRANCHES_H

#include <stdint.h>

typedef struct {
    uint64_t from, to;
} UbBranch;

/* Remembers about as many patterns as a processor does. */
typedef struct UbBranchHistory UbBranchHistory;

UbBranchHistory *ub_branch_history_new(void);
void ub_branch_history_free(UbBranchHistory *history);

/* Learns a run of branches. Of those that went another way than the last time, returns the share
 * that no earlier pattern foretold; 0 if there were hardly any. */
double ub_branch_novelty(UbBranchHistory *history, const UbBranch *branches, int count);

#endif
