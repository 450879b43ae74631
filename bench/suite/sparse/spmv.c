/* A matrix with random columns, in compressed rows, times a vector. */
#include "../harness.h"

enum { ROW_LENGTH = 8 };
static size_t n;
static int *starts, *columns;
static double *values, *x, *y;

void set_up(size_t elements) {
    n = elements / ROW_LENGTH;
    starts = zeroed(n + 1, sizeof *starts);
    for (size_t i = 0; i < n + 1; i++)
        starts[i] = (int)(i * ROW_LENGTH);
    columns = random_indices(elements, n);
    values = random_values(elements);
    x = random_values(n);
    y = random_values(n);
}

void step(void) {
    for (size_t i = 0; i < n; i++) {
        double sum = 0;
        for (int k = starts[i]; k < starts[i + 1]; k++)
            sum += values[k] * x[columns[k]];
        y[i] = sum;
    }
}

double checksum(void) {
    return sum_of(y, n);
}
