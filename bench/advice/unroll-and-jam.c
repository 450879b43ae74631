/* Adds a column-major matrix times a vector to y, which is loaded and stored for every product.
 * After: four columns at a time. */
#include "harness.h"

enum { ROWS = 200, COLUMNS = 16, PASSES = 600000 };
_Static_assert(COLUMNS % 4 == 0, "no column is left over");

KERNEL void before(size_t rows, size_t columns, double *restrict y, const double *matrix,
                   const double *x) {
    for (size_t j = 0; j < columns; j++)
        for (size_t i = 0; i < rows; i++)
            y[i] += x[j] * matrix[j * rows + i];
}

KERNEL void after(size_t rows, size_t columns, double *restrict y, const double *matrix,
                  const double *x) {
    for (size_t j = 0; j < columns; j += 4)
        for (size_t i = 0; i < rows; i++)
            y[i] += x[j] * matrix[j * rows + i] + x[j + 1] * matrix[(j + 1) * rows + i] +
                    x[j + 2] * matrix[(j + 2) * rows + i] + x[j + 3] * matrix[(j + 3) * rows + i];
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    double *matrix = random_doubles((size_t)ROWS * COLUMNS);
    double *x = random_doubles(COLUMNS), *y = random_doubles(ROWS);
    double start = now();
    for (int pass = 0; pass < PASSES; pass++)
        (is_after ? after : before)(ROWS, COLUMNS, y, matrix, x);
    double seconds = now() - start;
    return report(seconds, checksum(y, ROWS));
}
