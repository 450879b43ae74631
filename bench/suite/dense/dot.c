/* A dot product, which is one chain of additions. */
#include "../harness.h"

static size_t n;
static double *a, *b, product;

void set_up(size_t elements) {
    n = elements;
    a = random_values(n);
    b = random_values(n);
}

void step(void) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    product = sum;
}

double checksum(void) {
    return product;
}
