/* Commands that are put together from a fixed part and one that a test varies. */
#ifndef UBOUND_TEST_COMMAND_H
#define UBOUND_TEST_COMMAND_H

#include "tests/support/support.h"

/* As ub_test_run_ok, with the words of both lists. */
const UbTestRun *ub_test_run_joined(UbTestFolder *folder, const char *const head[],
                                    const char *const tail[]);

/* Some line fits the pattern, once the wrapped ones of `ubound patch` are joined. */
void ub_assert_line(const char *text, const char *pattern);

#endif
