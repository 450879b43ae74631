/* A seven-point step of the heat equation. */
#include "../harness.h"

static size_t n;
static double *u, *v;

void set_up(size_t elements) {
    n = side_of(elements, 3);
    u = random_values(n * n * n);
    v = random_values(n * n * n);
}

void step(void) {
    for (size_t i = 1; i < n - 1; i++)
        for (size_t j = 1; j < n - 1; j++)
            for (size_t k = 1; k < n - 1; k++) {
                size_t at = (i * n + j) * n + k;
                v[at] = 0.4 * u[at] + 0.1 * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n] +
                                             u[at - n * n] + u[at + n * n]);
            }
    double *next = v;
    v = u;
    u = next;
}

double checksum(void) {
    return sum_of(u, n * n * n);
}
