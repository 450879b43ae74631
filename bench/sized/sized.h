/* Kernels whose code is the same for data that fits the L1 cache and for data that fits none. The
 * ratio of their times for a unit of work is then the true headroom on the large data. */
#ifndef SIZED_H
#define SIZED_H

#include <stddef.h>
#include <stdint.h>

#define KERNEL static __attribute__((noinline, noclone)) long

/* Three arrays of `size` bytes each: numbers near 1, zeros, and random indices of numbers. */
typedef struct {
    long size, count; /* `count` doubles fit in one */
    double *numbers, *zeros;
    uint32_t *indices;
    uint64_t random;
} Data;

typedef struct {
    const char *name;
    void (*arrange)(Data *data); /* may be NULL */
    long (*pass)(Data *data);    /* returns the units of work done */
} Kernel;

/* Each ends with one that has no name. */
extern const Kernel regular_kernels[], irregular_kernels[];

static inline uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

#endif
