/* Two loops that look alike and need opposite cures. */
#include "kernels.h"

/* Memory-bound: each step down a column reaches a new cache line and a new page. */
void sum_columns(long n, const double *matrix, double *sums) {
    for (long column = 0; column < n; column++) {
        double sum = 0;
        for (long row = 0; row < n; row++)
            sum += matrix[row * n + column];
        sums[column] = sum;
    }
}

/* CPU-bound: it streams as much data, but each step waits for the last one's division. */
void smooth(long n, double *signal) {
    double level = 1;
    for (long i = 0; i < n; i++) {
        level = (level + signal[i]) / (1 + level);
        signal[i] = level;
    }
}
