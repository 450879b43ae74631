/* Usage: matmul naive|panels|tiled|openblas ORDER
 * Multiplies two row-major matrices, and prints the seconds that took and a checksum. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "../advice/harness.h"

enum { TILE = 32, MOST_ORDER = 20000 };

void dgemm_(const char *transposes_a, const char *transposes_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *pitch_a, const double *b,
            const int *pitch_b, const double *beta, double *c, const int *pitch_c);

typedef void Product(size_t n, double *c, const double *a, const double *b);

/* The terms from `first` up to `last` of one element. */
static inline void add_terms(size_t n, double *c, const double *a, const double *b, size_t i,
                             size_t j, size_t first, size_t last) {
    double sum = c[i * n + j];
    for (size_t k = first; k < last; k++)
        sum += a[i * n + k] * b[k * n + j];
    c[i * n + j] = sum;
}

KERNEL void naive(size_t n, double *c, const double *a, const double *b) {
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            add_terms(n, c, a, b, i, j, 0, n);
}

static inline size_t tile_end(size_t start, size_t n) {
    return start + TILE < n ? start + TILE : n;
}

/* Tiles the columns of b alone. Only the locality changes, so the naive version's bound holds. */
KERNEL void panels(size_t n, double *c, const double *a, const double *b) {
    for (size_t left = 0; left < n; left += TILE)
        for (size_t i = 0; i < n; i++)
            for (size_t j = left; j < tile_end(left, n); j++)
                add_terms(n, c, a, b, i, j, 0, n);
}

/* Can pass that bound: its chains of additions are short, and the processor overlaps them. */
KERNEL void tiled(size_t n, double *c, const double *a, const double *b) {
    for (size_t top = 0; top < n; top += TILE)
        for (size_t left = 0; left < n; left += TILE)
            for (size_t first = 0; first < n; first += TILE)
                for (size_t i = top; i < tile_end(top, n); i++)
                    for (size_t j = left; j < tile_end(left, n); j++)
                        add_terms(n, c, a, b, i, j, first, tile_end(first, n));
}

/* BLAS is column-major, so the factors change places. */
static void openblas(size_t n, double *c, const double *a, const double *b) {
    const int order = (int)n;
    const double one = 1;
    dgemm_("N", "N", &order, &order, &order, &one, b, &order, a, &order, &one, c, &order);
}

static Product *find_product(const char *name) {
    if (strcmp(name, "naive") == 0)
        return naive;
    if (strcmp(name, "panels") == 0)
        return panels;
    if (strcmp(name, "tiled") == 0)
        return tiled;
    return strcmp(name, "openblas") == 0 ? openblas : NULL;
}

int main(int argc, char **argv) {
    Product *multiply = argc == 3 ? find_product(argv[1]) : NULL;
    size_t n = multiply ? strtoul(argv[2], NULL, 10) : 0;
    if (n == 0 || n > MOST_ORDER)
        errx(2, "give naive, panels, tiled or openblas, and an order from 1 to %d", MOST_ORDER);
    double *a = random_doubles(n * n), *b = random_doubles(n * n), *c = zeros(n * n * sizeof *c);
    double start = now();
    multiply(n, c, a, b);
    double seconds = now() - start;
    return report(seconds, checksum(c, n * n));
}
