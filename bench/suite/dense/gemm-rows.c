/* Some rows of a matrix product, in the order that walks along rows. */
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
        for (size_t k = 0; k < n; k++) {
            double factor = a[i * n + k];
            for (size_t j = 0; j < n; j++)
                c[i * n + j] += factor * b[k * n + j];
        }
}

double checksum(void) {
    return sum_of(c, ROWS * n);
}
