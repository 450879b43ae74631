/* A matrix times a vector, by rows. */
#include "../harness.h"

static size_t n;
static double *a, *x, *y;

void set_up(size_t elements) {
    n = side_of(elements, 2);
    a = random_values(n * n);
    x = random_values(n);
    y = random_values(n);
}

void step(void) {
    for (size_t i = 0; i < n; i++) {
        double sum = 0;
        for (size_t j = 0; j < n; j++)
            sum += a[i * n + j] * x[j];
        y[i] = sum;
    }
}

double checksum(void) {
    return sum_of(y, n);
}
