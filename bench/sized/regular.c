#include <math.h>

#include "sized.h"

enum { ROW = 32 };

KERNEL scale(Data *data) {
    double *restrict to = data->zeros;
    const double *restrict from = data->numbers;
    for (long i = 0, n = data->count; i < n; i++)
        to[i] = 3 * from[i];
    return data->count;
}

KERNEL norm(Data *data) {
    double sum = 0;
    for (long i = 0; i < data->count; i++)
        sum += data->numbers[i] * data->numbers[i];
    data->zeros[1] = sum;
    return data->count;
}

KERNEL roots(Data *data) {
    for (long i = 0; i < data->count; i++)
        data->zeros[i] = 1 / sqrt(data->numbers[i]);
    return data->count;
}

KERNEL filter(Data *data) {
    volatile double *out = data->zeros;
    for (long i = 3; i < data->count; i++)
        out[i] = 0.5 * out[i - 3] + data->numbers[i];
    return data->count;
}

KERNEL transpose(Data *data) {
    long side = (long)sqrt((double)data->count) - 1;
    for (long i = 0; i < side; i++)
        for (long j = 0; j < side; j++)
            data->zeros[i * side + j] =
                data->numbers[j * side + i] * data->numbers[j * side + i] + 1;
    return side * side;
}

KERNEL scatter(Data *data) {
    for (long i = 0; i < data->count; i++)
        data->zeros[data->indices[i]] += data->numbers[i];
    return data->count;
}

KERNEL add_row(double *restrict to, const double *restrict from, long n) {
    for (long i = 0; i < n; i++)
        to[i] += from[i];
    return n;
}

KERNEL rows(Data *data) {
    long done = 0, length = data->size > 0 ? ROW : 0;
    for (long i = 0; i < data->count / ROW; i++)
        done += add_row(data->zeros + (data->indices[i] & -(long)ROW), data->numbers, length);
    return done;
}

const Kernel regular_kernels[] = {
    {"scale", NULL, scale},         {"norm", NULL, norm},
    {"roots", NULL, roots},         {"filter", NULL, filter},
    {"transpose", NULL, transpose}, {"scatter", NULL, scatter},
    {"rows", NULL, rows},           {0},
};
