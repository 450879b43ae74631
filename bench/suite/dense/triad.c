/* A scaled sum of two vectors. */
#include "../harness.h"

static size_t n;
static double *a, *b, *c;

void set_up(size_t elements) {
    n = elements;
    a = random_values(n);
    b = random_values(n);
    c = random_values(n);
}

void step(void) {
    for (size_t i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

double checksum(void) {
    return sum_of(a, n);
}
