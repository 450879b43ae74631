/* Keys come from a generator, so that the predictor cannot learn a small kernel's branches. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sized.h"

enum { QUERIES_DIVISOR = 16, LEVELS = 9, SMALL_BLOCK = 512, LARGE_BLOCK = 4096 };

/* Sattolo's shuffle makes one cycle. */
static void link_all(Data *data) {
    for (long i = 0; i < 2 * data->count; i++) {
        long j = i ? (long)(next_random(&data->random) % (uint64_t)i) : 0;
        data->indices[i] = i ? data->indices[j] : 0;
        data->indices[j] = (uint32_t)i;
    }
}

KERNEL chase(Data *data) {
    uint32_t at = (uint32_t)data->zeros[1];
    long steps = data->count < 1 << 18 ? data->count : 1 << 18;
    for (long i = 0; i < steps; i++)
        at = data->indices[at];
    data->zeros[1] = at;
    return steps;
}

static void half_fill(Data *data) {
    for (long i = 0; i < 2 * data->count; i++)
        data->indices[i] *= next_random(&data->random) % 2;
}

KERNEL probe(Data *data) {
    uint64_t random = data->random, mask = 2 * (uint64_t)data->count - 1;
    long queries = data->count / QUERIES_DIVISOR + 1000, steps = 0;
    for (long i = 0; i < queries; i++)
        for (uint64_t slot = next_random(&random) & mask; data->indices[slot];
             slot = (slot + 1) & mask)
            steps++;
    data->random = random;
    data->zeros[1] = (double)steps;
    return queries;
}

/* The same number of levels of a search, whatever the size. */
KERNEL descend(const double *values, long count, uint64_t path) {
    long low = (long)(path >> LEVELS) & (count - 1);
    for (long step = count / 2, level = 0; level < LEVELS; level++, step /= 2)
        low = (low + (values[low] < 1.5 ? step : step + (long)(path >> level & 1))) & (count - 1);
    return low;
}

KERNEL search(Data *data) {
    long queries = data->count / 256 + 200, sum = 0;
    for (long i = 0; i < queries; i++)
        sum += descend(data->numbers, data->count, next_random(&data->random));
    data->zeros[1] = (double)sum;
    return queries;
}

KERNEL partition(Data *data) {
    uint64_t random = data->random;
    long kept = 0;
    for (long i = 0; i < data->count; i++)
        if ((data->indices[i] ^ next_random(&random)) & 1) {
            uint32_t value = data->indices[i];
            data->indices[i] = data->indices[kept];
            data->indices[kept++] = value;
        }
    data->random = random;
    return data->count;
}

KERNEL checked(Data *data) {
    double sum = 0;
    for (long i = 0; i < data->count; i++) {
        if (data->indices[i] >= data->count)
            abort();
        sum += data->numbers[data->indices[i]];
    }
    data->zeros[1] = sum;
    return data->count;
}

KERNEL logarithms(Data *data) {
    long n = data->count < 1 << 20 ? data->count : 1 << 20;
    for (long i = 0; i < n; i++)
        data->zeros[i] = log(data->numbers[data->indices[i]]);
    return n;
}

static inline __attribute__((always_inline)) long copy_blocks(Data *data, long block) {
    volatile size_t size = (size_t)block;
    for (long i = 0; i < data->size / block; i++)
        memcpy((char *)data->zeros + (data->indices[i] * sizeof(double) & -(size_t)block),
               (char *)data->numbers + i * block, size);
    return data->size;
}

KERNEL copy_records(Data *data) {
    return copy_blocks(data, SMALL_BLOCK);
}

KERNEL copy_pages(Data *data) {
    return copy_blocks(data, LARGE_BLOCK);
}

KERNEL clear(Data *data) {
    memset(data->zeros, 0, (size_t)data->size);
    return data->size;
}

const Kernel irregular_kernels[] = {
    {"chase", link_all, chase},
    {"probe", half_fill, probe},
    {"search", NULL, search},
    {"partition", NULL, partition},
    {"checked", NULL, checked},
    {"logarithms", NULL, logarithms},
    {"copy_records", NULL, copy_records},
    {"copy_pages", NULL, copy_pages},
    {"clear", NULL, clear},
    {0},
};
