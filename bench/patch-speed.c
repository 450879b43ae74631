/* The input of bench/patch-speed, which relies on every name starting with kernel_. */
#include <math.h>
#include <stdlib.h>

void kernel_triad(long n, double *a, const double *b, const double *c) {
    for (long i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

void kernel_multiply(long n, double *c, const double *a, const double *b) {
    for (long i = 0; i < n; i++)
        for (long k = 0; k < n; k++)
            for (long j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void kernel_stencil(long n, float *out, const float *in) {
    for (long i = 1; i < n - 1; i++)
        for (long j = 1; j < n - 1; j++)
            out[i * n + j] =
                in[i * n + j - 1] + in[i * n + j + 1] + in[(i - 1) * n + j] + in[(i + 1) * n + j];
}

void kernel_sparse(long n, double *y, const int *starts, const int *columns, const double *values,
                   const double *x) {
    for (long row = 0; row < n; row++) {
        double sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++)
            sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

void kernel_histogram(long n, long *counts, const unsigned char *bytes) {
    for (long i = 0; i < n; i++)
        counts[bytes[i]]++;
}

void kernel_sort(long n, int *a) {
    for (long i = 1; i < n; i++) {
        int value = a[i];
        long j = i;
        for (; j > 0 && a[j - 1] > value; j--)
            a[j] = a[j - 1];
        a[j] = value;
    }
}

double *kernel_tabulate(long n) {
    double *table = malloc(n * sizeof *table);
    if (!table)
        abort();
    for (long i = 0; i < n; i++)
        table[i] = exp(-(double)i);
    return table;
}
