/* Writes random loop nests in C, for tests/fixtures/property/driver.c to call. */
#ifndef UBOUND_TEST_GENERATOR_H
#define UBOUND_TEST_GENERATOR_H

#include <glib.h>

/* A C file with the functions kernel0, kernel1 and so on. Each ends, stays within its arrays and
 * reads nothing that is undefined. The caller frees the text. */
char *ub_generate_kernels(GRand *random, int count);

#endif
