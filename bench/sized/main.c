/* Usage: sized                          lists the kernels
 *        sized KERNEL truth             prints the true headroom, and the seconds of each pass
 *        sized KERNEL small|large N     makes N passes */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "sized.h"

enum { SMALL = 1 << 13, LARGE = 1 << 26, PAGE = 4096, SKEW = 1088, ROUNDS = 11 };

static Data new_data(const Kernel *kernel, long size) {
    char *block = aligned_alloc(PAGE, 3 * ((size_t)size + PAGE));
    if (!block)
        exit(1);
    Data data = {size,
                 size / (long)sizeof(double),
                 (double *)block,
                 (double *)(block + size + SKEW),
                 (uint32_t *)(block + 2 * (size + SKEW)),
                 1};
    memset(data.zeros, 0, (size_t)size);
    for (long i = 0; i < data.count; i++)
        data.numbers[i] = 1 + (double)(next_random(&data.random) % 1000) / 1000;
    for (long i = 0; i < 2 * data.count; i++)
        data.indices[i] = (uint32_t)(next_random(&data.random) % (uint64_t)data.count);
    if (kernel->arrange)
        kernel->arrange(&data);
    return data;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

typedef struct {
    double seconds, units, passes;
} Total;

static void add_passes(const Kernel *kernel, Data *data, int passes, Total *total) {
    double start = now();
    for (int i = 0; i < passes; i++)
        total->units += (double)kernel->pass(data);
    total->seconds += now() - start;
    total->passes += passes;
}

/* The sizes take turns, so that both meet the same drift in the machine's speed. */
static void print_truth(const Kernel *kernel) {
    Data small = new_data(kernel, SMALL), large = new_data(kernel, LARGE);
    Total of_small = {0}, of_large = {0};
    for (int round = 0; round < ROUNDS; round++) {
        add_passes(kernel, &large, 1, &of_large);
        while (of_small.seconds < of_large.seconds / 2)
            add_passes(kernel, &small, 1000, &of_small);
    }
    printf("%g %g %g\n", of_large.seconds / of_large.units / (of_small.seconds / of_small.units),
           of_large.seconds / of_large.passes, of_small.seconds / of_small.passes);
    free(small.numbers);
    free(large.numbers);
}

static void make_passes(const Kernel *kernel, long size, long passes) {
    Data data = new_data(kernel, size);
    long units = 0;
    for (long i = 0; i < passes; i++)
        units += kernel->pass(&data);
    printf("%ld %a\n", units, data.zeros[1]);
    free(data.numbers);
}

int main(int argc, char **argv) {
    const Kernel *groups[] = {regular_kernels, irregular_kernels};
    for (int group = 0; group < 2; group++)
        for (const Kernel *kernel = groups[group]; kernel->name; kernel++) {
            if (argc == 1)
                printf("%s %s\n", kernel->name, group ? "irregular" : "regular");
            else if (argc == 3 && strcmp(argv[1], kernel->name) == 0)
                print_truth(kernel);
            else if (argc == 4 && strcmp(argv[1], kernel->name) == 0)
                make_passes(kernel, strcmp(argv[2], "large") == 0 ? LARGE : SMALL,
                            strtol(argv[3], NULL, 10));
        }
    return 0;
}
