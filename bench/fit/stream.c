/* A triad that moves the same number of bytes at every size. Usage: stream KIB */
#include <stdio.h>
#include <stdlib.h>

enum { KIB = 1024, ARRAYS = 3 };
static const long total_bytes = 24L << 30;

__attribute__((noinline)) static void triad(long n, double *restrict a, const double *restrict b,
                                            const double *restrict c) {
    for (long i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

int main(int argc, char **argv) {
    long bytes = argc == 2 ? strtol(argv[1], NULL, 10) * KIB : 0;
    double *a = bytes > 0 ? aligned_alloc(KIB, bytes) : NULL;
    if (!a)
        return EXIT_FAILURE;
    /* Whole cache lines, so that no vector spans two. */
    long n = bytes / (ARRAYS * (long)sizeof *a) / 8 * 8;
    for (long i = 0; i < ARRAYS * n; i++)
        a[i] = (double)(i % 7);
    for (long pass = 0; pass < total_bytes / bytes; pass++) {
        triad(n, a, a + n, a + 2 * n);
        __asm__ volatile("" ::: "memory");
    }
    printf("%g\n", a[n / 2]);
    free(a);
    return EXIT_SUCCESS;
}
