/* Usage: lapack ROUTINE N
 * Calls one routine of BLAS or LAPACK on a matrix of that order, and prints a checksum. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef const char *Letter;
typedef const int *Int;
typedef const double *Real;

void dgemm_(Letter, Letter, Int, Int, Int, Real, Real, Int, Real, Int, Real, double *, Int);
void dgemv_(Letter, Int, Int, Real, Real, Int, Real, Int, Real, double *, Int);
void dgetrf_(Int, Int, double *, Int, int *, int *);
void dpotrf_(Letter, Int, double *, Int, int *);
void dgeqrf_(Int, Int, double *, Int, double *, double *, Int, int *);
void dsyev_(Letter, Letter, Int, double *, Int, double *, double *, Int, int *);
void dgesvd_(Letter, Letter, Int, Int, double *, Int, double *, double *, Int, double *, Int,
             double *, Int, int *);

enum { WORK_PER_ROW = 80, PRODUCTS = 400 };

/* Symmetric and positive definite, so that every routine takes it. */
static void fill(double *a, int n) {
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            a[i * n + j] = (double)((i * j + i + j) % 97) / 97 + (i == j ? n : 0);
}

/* `b` and `c` have room for a matrix each, and for the routines' work. */
static int call(const char *routine, int n, double *a, double *b, double *c) {
    const double half = 0.5;
    const int one = 1, work = WORK_PER_ROW * n;
    int info = 0;
    if (strcmp(routine, "dgemm") == 0)
        dgemm_("N", "N", &n, &n, &n, &half, a, &n, a, &n, &half, b, &n);
    else if (strcmp(routine, "dgemv") == 0)
        for (int i = 0; i < PRODUCTS; i++)
            dgemv_(i % 2 ? "N" : "T", &n, &n, &half, a, &n, a, &one, &half, b, &one);
    else if (strcmp(routine, "dgetrf") == 0)
        dgetrf_(&n, &n, a, &n, (int *)c, &info);
    else if (strcmp(routine, "dpotrf") == 0)
        dpotrf_("L", &n, a, &n, &info);
    else if (strcmp(routine, "dgeqrf") == 0)
        dgeqrf_(&n, &n, a, &n, b, c, &work, &info);
    else if (strcmp(routine, "dsyev") == 0)
        dsyev_("V", "U", &n, a, &n, b, c, &work, &info);
    else if (strcmp(routine, "dgesvd") == 0)
        dgesvd_("O", "N", &n, &n, a, &n, b, NULL, &n, NULL, &n, c, &work, &info);
    else
        return -1;
    return info;
}

int main(int argc, char **argv) {
    int n = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    size_t size = (size_t)n * (size_t)(n + WORK_PER_ROW);
    double *a = n > 0 ? calloc(3 * size, sizeof *a) : NULL;
    if (!a)
        return 2;
    fill(a, n);
    int info = call(argv[1], n, a, a + size, a + 2 * size);
    double sum = 0;
    for (size_t i = 0; i < 2 * size; i++)
        sum += a[i];
    printf("%a\n", sum);
    free(a);
    return info != 0;
}
