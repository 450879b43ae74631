/* Some rows of a matrix product, in the order that walks down columns. */
#include "../harness.h"

enum { ROWS = 2 };
static size_t n;
static double *a, *b, *c;

void set_up(size_t elements) {
    n = side_of(elements, 2);
    a = random_values(ROWS * n);
    b = random_values(n * n);
    c = random_values(ROWS * n);
}

void step(void) {
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < n; j++) {
            double sum = 0;
            for (size_t k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] += sum;
        }
}

double checksum(void) {
    return sum_of(c, ROWS * n);
}
