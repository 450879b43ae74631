/* Made-up result records, for testing what is computed and shown from them. */
#ifndef UBOUND_TEST_RECORDS_H
#define UBOUND_TEST_RECORDS_H

#include "ubound/result.h"

/* Of "./solver 400", on a machine without counters. */
UbResult *ub_test_result(double cpu_seconds);

/* A loop in solver.c with a twin, and three blocks that agree exactly. */
UbLoopResult *ub_test_add_loop(UbResult *result, const char *function, double seconds,
                               double headroom);

/* A loop in solver.c that has no twin, for the reason given. */
UbLoopResult *ub_test_add_refused_loop(UbResult *result, const char *function, double seconds,
                                       const char *refusal);

/* Measures the loop anew, in three runs whose times differ by that share from one to the next. */
void ub_test_remeasure(UbLoopResult *loop, double headroom, double scatter);

#endif
