/* A walk along one random cycle, where each load gives the next address. */
#include "../harness.h"

enum { HOPS = 4096 };
static int *next, position;

void set_up(size_t elements) {
    next = zeroed(elements, sizeof *next);
    const int *choices = random_indices(elements, elements);
    for (size_t i = 1; i < elements; i++) {
        size_t before = (size_t)choices[i] % i;
        next[i] = next[before];
        next[before] = (int)i;
    }
}

void step(void) {
    int at = position;
    for (size_t hop = 0; hop < HOPS; hop++)
        at = next[at];
    position = at;
}

double checksum(void) {
    return position;
}
