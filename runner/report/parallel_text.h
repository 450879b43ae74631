/* The part of the report on ranks, and on the calls in which time is spent waiting. */
#ifndef UBOUND_PARALLEL_TEXT_H
#define UBOUND_PARALLEL_TEXT_H

#include "ubound/result.h"

/* Each part ends with an empty line. Appends nothing for a program that has neither. */
void ub_append_parallel(GString *out, const UbResult *result);

/* The caller frees these. The first is such as "MPI_Barrier in step, solver.c:31". */
char *ub_describe_wait(const UbWaitResult *wait);

/* Sentences on the imbalance, and on ranks that failed or are missing; NULL if there are none. */
char *ub_describe_job(const UbResult *result);

#endif
