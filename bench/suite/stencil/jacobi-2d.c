/* A five-point Jacobi sweep. */
#include "../harness.h"

static size_t n;
static double *u, *v;

void set_up(size_t elements) {
    n = side_of(elements, 2);
    u = random_values(n * n);
    v = random_values(n * n);
}

void step(void) {
    for (size_t i = 1; i < n - 1; i++)
        for (size_t at = i * n + 1; at < i * n + n - 1; at++)
            v[at] = 0.2 * (u[at] + u[at - 1] + u[at + 1] + u[at - n] + u[at + n]);
    double *next = v;
    v = u;
    u = next;
}

double checksum(void) {
    return sum_of(u, n * n);
}
