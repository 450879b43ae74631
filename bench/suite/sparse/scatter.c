/* Additions at random places, as in the assembly of a finite-element vector. */
#include "../harness.h"

static size_t n;
static int *places;
static double *values, *sums;

void set_up(size_t elements) {
    n = elements;
    places = random_indices(n, n);
    values = random_values(n);
    sums = random_values(n);
}

void step(void) {
    for (size_t i = 0; i < n; i++)
        sums[places[i]] += values[i];
}

double checksum(void) {
    return sum_of(sums, n / 2);
}
