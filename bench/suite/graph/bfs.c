/* Breadth-first search of a random graph. */
#include "../harness.h"

enum { DEGREE = 4 };
static size_t n, reached;
static int *targets, *queue, *seen_in, search;

void set_up(size_t elements) {
    n = elements / DEGREE;
    targets = random_indices(n * DEGREE, n);
    queue = zeroed(n, sizeof *queue);
    seen_in = zeroed(n, sizeof *seen_in);
}

void step(void) {
    int mark = seen_in[0] = ++search;
    size_t end = 1;
    for (size_t head = 0; head < end; head++)
        for (size_t k = 0; k < DEGREE; k++) {
            int target = targets[(size_t)queue[head] * DEGREE + k];
            if (seen_in[target] != mark) {
                seen_in[target] = mark;
                queue[end++] = target;
            }
        }
    reached = end;
}

double checksum(void) {
    return (double)reached;
}
