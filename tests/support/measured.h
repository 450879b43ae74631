/* Building the programs of fixtures/run, measuring them, and reading the result. */
#ifndef UBOUND_TEST_MEASURED_H
#define UBOUND_TEST_MEASURED_H

#include <jansson.h>

#include "tests/support/support.h"

/* Builds ./program from the fixture and kernel.c. `flag` may be NULL. */
void ub_test_build_program(UbTestFolder *folder, const char *fixture, const char *flag);

/* `ubound run --json result.json`, followed by the words. */
const UbTestRun *ub_test_measure(UbTestFolder *folder, const char *const words[]);
#define UB_MEASURE(folder, ...) ub_test_measure(folder, UB_WORDS(__VA_ARGS__))

/* Reads result.json, and checks that its account sums to 1. The caller owns the value. */
json_t *ub_test_load_result(UbTestFolder *folder);

/* The hottest loop whose function's name holds that text, or NULL. */
const json_t *ub_test_find_loop(const json_t *result, const char *function);

/* Members of an object. A text may be missing; a number that is fails the test. */
const char *ub_test_text(const json_t *object, const char *key);
double ub_test_number(const json_t *object, const char *key);

/* The number of the fixture's first line that holds the text. */
int ub_test_line_with(const char *fixture, const char *text);

/* Of that loop in result.json. Fails the test, showing the file, if it has none. */
double ub_test_headroom(UbTestFolder *folder, const char *function);

/* A fixture runs for some tenths of a second. On a busy machine, with a sanitized ubound, the
 * default budget buys too few windows in that time. */
#define UB_AMPLE_BUDGET "--overhead=25"

/* The function has a headroom in result.json, its own or that of its pool. */
void ub_assert_measured(UbTestFolder *folder, const char *function);

/* Starts ubound on fixtures/run/endless.c, with a process group of its own and the folder for its
 * temporary files, and returns once the program has run long enough to be measured. The caller
 * reaps it and closes *output, which is its standard output. */
GPid ub_test_start_endless(UbTestFolder *folder, int *output);

#endif
