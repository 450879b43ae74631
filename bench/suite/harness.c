/* Usage: KERNEL ELEMENTS SECONDS
 * Prints the checksum after one step, then repeats the step for so much CPU time. */
#include "harness.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        abort();
    return memory;
}

static uint32_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

double *random_values(size_t count) {
    double *values = zeroed(count, sizeof *values);
    uint64_t state = count;
    for (size_t i = 0; i < count; i++)
        values[i] = next_random(&state) * 0x1p-32;
    return values;
}

int *random_indices(size_t count, size_t limit) {
    int *indices = zeroed(count, sizeof *indices);
    uint64_t state = count + limit;
    for (size_t i = 0; i < count; i++)
        indices[i] = (int)((next_random(&state) * limit) >> 32);
    return indices;
}

size_t side_of(size_t elements, int dimensions) {
    return ((size_t)pow((double)elements, 1.0 / dimensions) - 1) | 1;
}

double sum_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

int main(int argc, char **argv) {
    size_t elements = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
    if (elements < 1000) {
        fputs("usage: KERNEL ELEMENTS SECONDS, with at least 1000 elements\n", stderr);
        return 2;
    }
    set_up(elements);
    step();
    printf("checksum %.9e\n", checksum());
    /* Small data takes many steps between two readings of the clock, which is a system call. */
    size_t batch = 1 + 1000000 / elements;
    clock_t end = clock() + (clock_t)(strtod(argv[2], NULL) * CLOCKS_PER_SEC);
    while (clock() < end)
        for (size_t i = 0; i < batch; i++)
            step();
    return 0;
}
