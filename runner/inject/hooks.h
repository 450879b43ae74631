/* What the files behind UbSpace share. */
#ifndef UBOUND_HOOKS_H
#define UBOUND_HOOKS_H

#include "runner/inject/space.h"

/* It stays on record when it is forgotten, since a thread may still be in its probe. */
typedef struct {
    UbProbe *probe;
    int number;
    uint64_t bias;
    uint64_t address, code; /* of the jump, and of the probe's code */
    unsigned size;          /* of the jump, which may end in the next instructions */
    uint8_t original[UB_LONGEST_HOOK], jump[UB_LONGEST_HOOK];
    GBytes *bytes; /* of the probe's code */
    bool is_written, is_in, is_wanted, is_retired;
} UbHook;

static inline unsigned ub_site_size(const UbHook *hook) {
    return hook->probe->instructions[hook->probe->site].size;
}

/* In the program. Every thread reads the range, so no line near it is written often. */
typedef struct {
    UbRange stack_range;
    uint8_t gap[128 - sizeof(UbRange)];
    UbCountCells cells[UB_MAX_PROBES];
} UbProbeCounters;

typedef struct {
    UbRange range;
    int protection;
} UbPendingPages;

struct UbSpace {
    UbTracer *tracer;
    pid_t pid;
    int memory;
    GPtrArray *hooks;
    UbHook *by_number[UB_MAX_PROBES];
    int probe_count; /* above the highest number in use */
    bool needs_update, is_closed;
    bool has_lost_hook; /* it was changed by another, who may have kept the jump */

    GArray *taken;     /* UbRange: its pages, mapped or not */
    GArray *mapped;    /* UbRange: those that are mapped */
    GArray *pending;   /* UbPendingPages: those that are not mapped yet */
    GArray *free_room; /* UbRange, in its pages of code */
    uint64_t counters; /* the address of the UbProbeCounters; 0 until a probe needs them */
    bool has_counters; /* they are mapped */

    GHashTable *stacks; /* the stack pointer that each thread had last, by tid */
    UbRange stack_range;
    pid_t counted, counted_before;
    int64_t turn_start;
    int samples_of_others, passed_samples; /* in this turn; since the counted thread's last */
    bool has_reading;
    UbCountCells reading[UB_MAX_PROBES];
};

/* Whether the bytes at the address can be replaced in one step, and are run as nothing else. */
bool ub_is_safe_site(pid_t tid, uint64_t address, unsigned size);

/* The hook whose probe holds the address, and the op there; or NULL. */
const UbHook *ub_hook_running(const UbSpace *space, uint64_t pc, const UbOp **op);

/* Gives the state that the thread would have in the program's own code. */
void ub_take_original_state(const UbHook *hook, const UbOp *op, pid_t tid, UbThreadState *state);

/* Moves a thread that is in a probe, with its count, to the program's own code. */
void ub_move_out_of_probe(UbSpace *space, pid_t tid);

uint64_t ub_counting_value(const UbHook *hook, const UbThreadState *state);

#endif
