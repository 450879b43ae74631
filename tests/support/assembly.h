/* Assembly text as test input. */
#ifndef UBOUND_TEST_ASSEMBLY_H
#define UBOUND_TEST_ASSEMBLY_H

#include "tests/support/support.h"
#include "ubound/source.h"

/* The caller frees the result. */
UbSource *ub_test_open_source(const char *path);

/* The statements of all routines, by address. The caller frees the array. */
GPtrArray *ub_test_statements(const UbSource *source);

#endif
