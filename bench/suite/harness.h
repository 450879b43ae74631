/* A kernel defines the first three functions, and harness.c the rest. */
#ifndef UBOUND_SUITE_HARNESS_H
#define UBOUND_SUITE_HARNESS_H

#include <stddef.h>

/* Sizes the data for about so many elements in its largest array. */
void set_up(size_t elements);
void step(void);
double checksum(void);

/* These never return NULL, and their memory lasts until the exit. */
void *zeroed(size_t count, size_t size);
double *random_values(size_t count);             /* from 0 to 1 */
int *random_indices(size_t count, size_t limit); /* below the limit */

/* The largest side of a square or cube of at most so many elements. It is odd, so that rows do not
 * compete for cache sets. */
size_t side_of(size_t elements, int dimensions);

double sum_of(const double *values, size_t count);

#endif
