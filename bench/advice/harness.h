/* What the examples of advice share. Each is run as `PROGRAM before` or `PROGRAM after`, and prints
 * the seconds that its kernel took and a checksum of the results. */
#ifndef UBOUND_BENCH_HARNESS_H
#define UBOUND_BENCH_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Compiled as if in a file of its own: not inlined, and with no knowledge of its arguments. */
#define KERNEL static __attribute__((noipa))

/* Exits on wrong usage. */
bool wants_after(int argc, char **argv);

/* These return memory that has been written, so that page faults stay out of the kernel's time.
 * It lasts until the program ends. */
void *zeros(size_t bytes);
void *zeros_in_huge_pages(size_t bytes);
double *random_doubles(size_t count);

/* The same sequences in every run. */
uint64_t random_bits(void);
double random_fraction(void);

double now(void);

/* Depends on the order of the values. */
double checksum(const double *values, size_t count);

/* Returns the exit status. */
int report(double seconds, double sum);

#endif
