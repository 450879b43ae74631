/* A matrix copied into its transpose. */
#include "../harness.h"

static size_t n;
static double *a, *b;

void set_up(size_t elements) {
    n = side_of(elements, 2);
    a = random_values(n * n);
    b = random_values(n * n);
}

void step(void) {
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            b[j * n + i] = a[i * n + j];
}

double checksum(void) {
    return sum_of(b, n);
}
