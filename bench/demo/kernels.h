#ifndef DEMO_KERNELS_H
#define DEMO_KERNELS_H

void sum_columns(long n, const double *matrix, double *sums);
void smooth(long n, double *signal);

#endif
