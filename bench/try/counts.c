/* Counts random numbers in a large table: on the heap or, with -DSTATIC, in static data. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { BITS = 26, NUMBERS = 30000000 };

int main(void) {
    size_t bytes = sizeof(unsigned) << BITS;
#ifdef STATIC
    static unsigned start[1 << BITS];
#else
    static unsigned *start;
    if (!(start = calloc(bytes, 1)))
        return EXIT_FAILURE;
#endif
    /* EDIT */
    uint64_t number = bytes, sum = 0;
    for (long i = 0; i < NUMBERS; i++) {
        number = number * 6364136223846793005 + 1;
        sum += start[number >> (64 - BITS)]++;
    }
    printf("%lu\n", sum);
}
