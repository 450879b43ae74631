/* Forward substitution with a lower triangular matrix. */
#include "../harness.h"

static size_t n;
static double *a, *b, *x;

void set_up(size_t elements) {
    n = side_of(elements, 2);
    a = random_values(n * n);
    b = random_values(n);
    x = random_values(n);
    for (size_t i = 0; i < n; i++)
        a[i * n + i] = (double)n;
}

void step(void) {
    for (size_t i = 0; i < n; i++) {
        double rest = b[i];
        for (size_t j = 0; j < i; j++)
            rest -= a[i * n + j] * x[j];
        x[i] = rest / a[i * n + i];
    }
}

double checksum(void) {
    return sum_of(x, n);
}
