/* Keeps ubound itself on one core for a while. */
#ifndef UBOUND_AFFINITY_H
#define UBOUND_AFFINITY_H

#include <sched.h>
#include <stdbool.h>

typedef struct {
    bool has_moved;
    cpu_set_t before;
} UbAffinity;

/* Stays as it is where that core is not allowed. */
static inline UbAffinity ub_move_to_core(int core) {
    UbAffinity affinity;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    affinity.has_moved = sched_getaffinity(0, sizeof affinity.before, &affinity.before) == 0 &&
                         sched_setaffinity(0, sizeof only, &only) == 0;
    return affinity;
}

static inline bool ub_restore_affinity(const UbAffinity *affinity) {
    return !affinity->has_moved ||
           sched_setaffinity(0, sizeof affinity->before, &affinity->before) == 0;
}

#endif
