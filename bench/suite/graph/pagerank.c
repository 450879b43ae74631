/* A step of PageRank over a list of random edges. */
#include "../harness.h"

enum { DEGREE = 4 };
static size_t n;
static int *targets;
static double *ranks, *next;

void set_up(size_t elements) {
    n = elements / DEGREE;
    targets = random_indices(n * DEGREE, n);
    ranks = random_values(n);
    next = random_values(n);
}

void step(void) {
    for (size_t i = 0; i < n; i++)
        next[i] = 0.15;
    for (size_t edge = 0; edge < n * DEGREE; edge++)
        next[targets[edge]] += 0.85 / DEGREE * ranks[edge / DEGREE];
    double *old = ranks;
    ranks = next;
    next = old;
}

double checksum(void) {
    return sum_of(ranks, n / 2);
}
