/* A made-up result with a diagnosis, for testing limits and advice. */
#ifndef UBOUND_DIAGNOSED_H
#define UBOUND_DIAGNOSED_H

#include "ubound/result.h"

/* A loop of 1 s whose bound is 2 ns, or 6 cycles, an iteration. */
typedef struct {
    UbResult *result;
    UbLoopResult *loop;
    UbDiagnosis *why;
} UbTestCase;

static inline void ub_test_clear_case(UbTestCase *c) {
    ub_result_free(c->result);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UbTestCase, ub_test_clear_case)

UbTestCase ub_test_case(double headroom);

/* Another loop in the same result. */
UbTestCase ub_test_add_case(UbResult *result, const char *function, double headroom);

/* Arrays of 32 MiB, at line 12. */
UbArrayResult *ub_test_add_stream(const UbTestCase *c, const char *name, double stall_nanoseconds);
UbArrayResult *ub_test_add_column(const UbTestCase *c, const char *name, double stall_nanoseconds);
UbArrayResult *ub_test_add_scattered(const UbTestCase *c, const char *name,
                                     double stall_nanoseconds);

void ub_test_explain(const UbTestCase *c);

/* Explains it, and expects a text such as "stride: interchange tile". */
void ub_assert_outcome(const UbTestCase *c, const char *expected);

const UbAdvice *ub_test_best_advice(const UbTestCase *c);

#endif
