/* Keeps a process on one core: for good, or ubound itself for a while. */
#ifndef UBOUND_AFFINITY_H
#define UBOUND_AFFINITY_H

#include <sched.h>
#include <stdbool.h>

typedef struct {
    bool has_moved;
    cpu_set_t before;
} UbAffinity;

/* A pid of 0 is the caller. */
static inline bool ub_pin_to_core(pid_t pid, int core) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    return sched_setaffinity(pid, sizeof only, &only) == 0;
}

/* Stays as it is where that core is not allowed. */
static inline UbAffinity ub_move_to_core(int core) {
    UbAffinity affinity;
    affinity.has_moved = sched_getaffinity(0, sizeof affinity.before, &affinity.before) == 0 &&
                         ub_pin_to_core(0, core);
    return affinity;
}

static inline bool ub_restore_affinity(const UbAffinity *affinity) {
    return !affinity->has_moved ||
           sched_setaffinity(0, sizeof affinity->before, &affinity->before) == 0;
}

#endif
