/* Some iterations of conjugate gradients on a two-dimensional Laplacian. */
#include "../harness.h"

enum { ITERATIONS = 4 };
static size_t width, n;
static double *b, *x, *r, *p, *q, residual;

static void iterate(void) {
    double curvature = 0, next_residual = 0;
    const double *above = p - width, *left = p - 1;
    for (size_t i = 0; i < n; i++) {
        q[i] = 4.1 * p[i] - left[i] - p[i + 1] - above[i] - p[i + width];
        curvature += p[i] * q[i];
    }
    double alpha = residual / curvature;
    for (size_t i = 0; i < n; i++) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        next_residual += r[i] * r[i];
    }
    double beta = next_residual / residual;
    for (size_t i = 0; i < n; i++)
        p[i] = r[i] + beta * p[i];
    residual = next_residual;
}

void set_up(size_t elements) {
    width = side_of(elements, 2);
    n = width * width;
    b = random_values(n);
    x = random_values(n);
    r = random_values(n);
    q = random_values(n);
    /* With a border of zeros. */
    p = (double *)zeroed(n + 2 * width, sizeof *p) + width;
}

void step(void) {
    residual = 0;
    for (size_t i = 0; i < n; i++) {
        x[i] = 0;
        r[i] = p[i] = b[i];
        residual += b[i] * b[i];
    }
    for (int i = 0; i < ITERATIONS; i++)
        iterate();
}

double checksum(void) {
    return residual;
}
