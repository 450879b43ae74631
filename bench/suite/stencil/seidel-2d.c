/* A Gauss-Seidel sweep, in which each point waits for the one before it. */
#include "../harness.h"

static size_t n;
static double *u;

void set_up(size_t elements) {
    n = side_of(elements, 2);
    u = random_values(n * n);
}

void step(void) {
    for (size_t i = 1; i < n - 1; i++)
        for (size_t at = i * n + 1; at < i * n + n - 1; at++)
            u[at] = 0.25 * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n]);
}

double checksum(void) {
    return sum_of(u, n * n);
}
