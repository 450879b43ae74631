/* A process's place in a parallel job, as its launcher put it into the environment. */
#ifndef UBOUND_RANK_H
#define UBOUND_RANK_H

#include <stdbool.h>

typedef struct {
    int number;
    int count; /* of the job; 0 if unknown */
} UbRank;

/* False, with a rank of zeros, for a process that no known launcher has started. */
bool ub_find_rank(char **environment, UbRank *rank);

#endif
