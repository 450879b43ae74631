/* The potential at one body from all others: a root and a division for each. */
#include <math.h>

#include "../harness.h"

static size_t n;
static double *x, *y, potential;

void set_up(size_t elements) {
    n = elements;
    x = random_values(n);
    y = random_values(n + 1);
}

void step(void) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += 1 / sqrt(x[i] * x[i] + y[i] * y[i] + 0.01);
    potential = sum;
}

double checksum(void) {
    return potential;
}
