#include "tests/support/diagnosed.h"

#include <math.h>

#include "runner/judge/explain.h"
#include "runner/judge/judge.h"
#include "runner/result/names.h"
#include "tests/support/records.h"

static const double nano = 1e-9, kibi = 1024, mebi = 1024 * 1024;

UbTestCase ub_test_case(double headroom) {
    UbTestCase c = {.result = ub_test_result(1)};
    c.result->machine = g_new(UbMachine, 1);
    *c.result->machine = (UbMachine){
        .hertz = 3e9,
        .line_bytes = 64,
        .levels = {{32 * kibi, 8, nano, 100e9},
                   {mebi, 16, 5 * nano, 50e9},
                   {16 * mebi, 16, 20 * nano, 20e9},
                   {NAN, 0, 81 * nano, 2.5e9}},
        .operations_per_second = {6e9, 12e9, 24e9, NAN},
        .balance = 0.05,
    };
    return ub_test_add_case(c.result, "kernel", headroom);
}

UbTestCase ub_test_add_case(UbResult *result, const char *function, double headroom) {
    UbTestCase c = {result, ub_test_add_loop(result, function, 1, headroom), ub_diagnosis_new()};
    c.loop->iteration_seconds = 2 * nano * headroom;
    c.loop->trip_count = 2000;
    c.loop->diagnosis = c.why;
    c.why->iterations = 1e8;
    c.why->instructions = 6;
    c.why->chain_cycles = 1;
    c.why->has_outer_loop = true;
    return c;
}

UbArrayResult *ub_test_add_stream(const UbTestCase *c, const char *name, double stall_nanoseconds) {
    UbArrayResult *array = ub_diagnosis_add_array(c->why);
    array->name = g_strdup(name);
    array->file = g_strdup("/home/user/solver.c");
    array->line = 12;
    array->element_bytes = 8;
    array->stride = 8;
    array->outer_stride = 16000;
    array->footprint = 32 * mebi;
    array->line_use = array->set_share = 1;
    array->new_lines = 0.125;
    array->new_pages = 0.002;
    array->stall_seconds = stall_nanoseconds * nano;
    return array;
}

UbArrayResult *ub_test_add_column(const UbTestCase *c, const char *name, double stall_nanoseconds) {
    UbArrayResult *array = ub_test_add_stream(c, name, stall_nanoseconds);
    array->pattern = UB_PATTERN_STRIDED;
    array->stride = 16008;
    array->outer_stride = 8;
    array->line_use = 0.125;
    array->new_lines = array->new_pages = 1;
    return array;
}

UbArrayResult *ub_test_add_scattered(const UbTestCase *c, const char *name,
                                     double stall_nanoseconds) {
    UbArrayResult *array = ub_test_add_column(c, name, stall_nanoseconds);
    array->pattern = UB_PATTERN_SCATTERED;
    array->stride = array->outer_stride = NAN;
    return array;
}

void ub_test_explain(const UbTestCase *c) {
    ub_judge(c->result);
    ub_explain(c->result);
}

void ub_assert_outcome(const UbTestCase *c, const char *expected) {
    ub_test_explain(c);
    const char *limit = ub_limit_names[c->why->limit];
    g_autoptr(GString) outcome = g_string_new(limit ? limit : "unknown");
    g_string_append_c(outcome, ':');
    for (guint i = 0; i < c->why->advice->len; i++)
        g_string_append_printf(outcome, " %s", ((UbAdvice *)c->why->advice->pdata[i])->kind);
    g_assert_cmpstr(outcome->str, ==, expected);
}

const UbAdvice *ub_test_best_advice(const UbTestCase *c) {
    return c->why->advice->pdata[0];
}
