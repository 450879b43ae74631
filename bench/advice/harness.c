#include "harness.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

bool wants_after(int argc, char **argv) {
    if (argc != 2 || (strcmp(argv[1], "before") != 0 && strcmp(argv[1], "after") != 0))
        errx(2, "give one argument: before or after");
    return strcmp(argv[1], "after") == 0;
}

static void *map(size_t bytes, int page_advice) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        err(EXIT_FAILURE, "cannot map %zu bytes", bytes);
    madvise(memory, bytes, page_advice);
    return memset(memory, 0, bytes);
}

void *zeros(size_t bytes) {
    return map(bytes, MADV_NOHUGEPAGE);
}

void *zeros_in_huge_pages(size_t bytes) {
    return map(bytes, MADV_HUGEPAGE);
}

/* Marsaglia's xorshift. */
uint64_t random_bits(void) {
    static uint64_t state = 0x9e3779b97f4a7c15;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

double random_fraction(void) {
    return (double)(int64_t)(random_bits() >> 11) * 0x1p-53;
}

double *random_doubles(size_t count) {
    double *values = zeros(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = random_fraction();
    return values;
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

double checksum(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i] * (double)(i % 7 + 1);
    return sum;
}

int report(double seconds, double sum) {
    return printf("%.6f %.17g\n", seconds, sum) < 0;
}
