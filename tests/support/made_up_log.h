/* The log that `ubound run` would keep of a program whose true headroom is known. */
#ifndef TESTS_MADE_UP_LOG_H
#define TESTS_MADE_UP_LOG_H

#include "runner/account/log.h"

/* Seconds: of a sample, and of an instruction without misses. */
#define UB_TEST_SAMPLE 1e-3
#define UB_TEST_PRICE 1e-9

/* A place in the program, with the scope that owns it and an anchor that counts it. */
typedef struct {
    int scope, frame, anchor;
} UbTestCode;

/* In a routine of its own, with a new scope unless it is the rest or generated code. `caller` is a
 * frame, or UB_NONE. */
UbTestCode ub_test_add_code(UbLog *log, UbScopeKind kind, int caller);

UbTestCode ub_test_add_inner_loop(UbLog *log, UbTestCode outer);

/* A frame in a new routine that has no scope. */
int ub_test_add_callee(UbLog *log, int caller);

/* Some time in one place. The numbers from `headroom` on are 1 where they are left out. */
typedef struct {
    int samples, windows;
    bool is_uncounted;
    bool has_inexact_scout, has_partial_scout;
    UbReason failure; /* of its windows; then its anchor does not run either */
    int rank;         /* also its seat */
    double headroom;
    double length;      /* of an iteration, in tens of instructions */
    double twin, scout; /* what each times, over the truth; NAN for one that is not timed */
} UbTestWork;

/* Windows are evenly spaced, and each starts a span. */
void ub_test_log_work(UbLog *log, UbTestCode code, UbTestWork work);

/* Samples that are in no span. */
void ub_test_log_samples(UbLog *log, int frame, UbUse use, int count);

#endif
