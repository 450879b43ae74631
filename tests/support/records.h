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

/* Sets one kind of time in every block, from `count` values, with a sample for each millisecond. */
void ub_test_set_times(UbLoopResult *loop, UbTimeKind kind, const double *seconds, guint count);

#define UB_TEST_SET_TIMES(loop, kind, ...)                                                         \
    ub_test_set_times(loop, kind, (const double[]){__VA_ARGS__},                                   \
                      sizeof((const double[]){__VA_ARGS__}) / sizeof(double))

#endif
