/* One sum over a block-cyclic array, written in five ways with OpenSHMEM.
 * Usage: pgas private|arithmetic|own|fine|bulk PASSES
 * The first three sum the caller's own blocks, and the others those of its neighbour, which hold
 * the same values. So all print the same checksum. */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL static __attribute__((noinline)) long

enum { LOCAL_COUNT = 1 << 16, BLOCK = 1000, MOST_RANKS = 1024 };

typedef struct {
    long *local;
    long *parts[MOST_RANKS]; /* of the ranks whose memory is mapped here */
    long block, ranks, rank;
} Shared;

KERNEL private_pointer(const Shared *array) {
    long sum = 0;
    for (long i = 0; i < LOCAL_COUNT; i++)
        sum += array->local[i];
    return sum;
}

/* What a UPC compiler makes of a shared pointer: the owner and the offset of each global index. */
KERNEL shared_arithmetic(const Shared *array) {
    long sum = 0, block = array->block, ranks = array->ranks;
    for (long i = 0; i < LOCAL_COUNT; i++) {
        long global = (i / BLOCK * ranks + array->rank) * BLOCK + i % BLOCK,
             number = global / block;
        sum += array->parts[number % ranks][number / ranks * block + global % block];
    }
    return sum;
}

KERNEL element_by_element(const Shared *array, int owner) {
    long sum = 0;
    for (long i = 0; i < LOCAL_COUNT; i++)
        sum += shmem_long_g(&array->local[i], owner);
    return sum;
}

KERNEL block_by_block(const Shared *array, int owner) {
    long sum = 0, copy[BLOCK];
    for (long start = 0; start < LOCAL_COUNT; start += BLOCK) {
        long count = LOCAL_COUNT - start < BLOCK ? LOCAL_COUNT - start : BLOCK;
        shmem_long_get(copy, &array->local[start], (size_t)count, owner);
        for (long i = 0; i < count; i++)
            sum += copy[i];
    }
    return sum;
}

static long sum_as(const char *version, const Shared *array) {
    int neighbour = (int)((array->rank + 1) % array->ranks);
    if (strcmp(version, "private") == 0)
        return private_pointer(array);
    if (strcmp(version, "arithmetic") == 0)
        return shared_arithmetic(array);
    if (strcmp(version, "bulk") == 0)
        return block_by_block(array, neighbour);
    return element_by_element(array, strcmp(version, "own") == 0 ? (int)array->rank : neighbour);
}

int main(int argc, char **argv) {
    static Shared array;
    shmem_init();
    if (argc < 3 || shmem_n_pes() > MOST_RANKS)
        return 2;
    array = (Shared){shmem_malloc(LOCAL_COUNT * sizeof(long)), .block = BLOCK,
                     .ranks = shmem_n_pes(), .rank = shmem_my_pe()};
    array.parts[array.rank] = array.local;
    for (long i = 0; i < LOCAL_COUNT; i++)
        array.local[i] = i % 11;
    shmem_barrier_all();
    long total = 0, passes = strtol(argv[2], NULL, 10);
    for (long pass = 0; pass < passes; pass++)
        total += sum_as(argv[1], &array);
    shmem_barrier_all();
    if (array.rank == 0)
        printf("%ld\n", total / (passes > 0 ? passes : 1));
    shmem_finalize();
    return 0;
}
