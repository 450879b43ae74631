/* A product of matrices, by rows. Usage: cubic ORDER */
#include <stdio.h>
#include <stdlib.h>

enum { PASSES = 4 };

__attribute__((noinline)) static void multiply(long n, const double *a, const double *b,
                                               double *c) {
    for (long i = 0; i < n; i++)
        for (long k = 0; k < n; k++)
            for (long j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv) {
    long n = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    double *a = n > 0 ? calloc(3 * n * n, sizeof *a) : NULL;
    if (!a)
        return EXIT_FAILURE;
    double *b = a + n * n, *c = b + n * n;
    for (long i = 0; i < 2 * n * n; i++)
        a[i] = (double)(i % 7);
    for (int pass = 0; pass < PASSES; pass++)
        multiply(n, a, b, c);
    printf("%g\n", c[n * n / 2]);
    free(a);
    return EXIT_SUCCESS;
}
