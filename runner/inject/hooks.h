/* What the files behind UbSpace share. */
#ifndef UBOUND_HOOKS_H
#define UBOUND_HOOKS_H

#include "runner/inject/space.h"

enum { UB_LONGEST_HOOK = 8, UB_MAX_THREADS = 1024 };

/* A jump that the analysis missed would trap in every iteration. */
enum { UB_MAX_TRAPS = 1000 };

enum { UB_THREAD_BLOCK = UB_MAX_PROBES * sizeof(UbCountCells) };

/* It stays on record when it is removed, for a child or a trap that comes from before. */
typedef struct {
    const UbProbe *probe;
    uint64_t bias;
    uint64_t address, code; /* of the jump, and of the probe's code */
    uint8_t original[UB_LONGEST_HOOK], jump[UB_LONGEST_HOOK];
    bool is_active;
    bool is_reusable; /* it was taken out whole, so its code is still there */
    int traps;        /* beyond those that signals explain */
} UbHook;

typedef struct {
    int block;              /* of counters; UB_NONE if it has none */
    GArray *last_read;      /* UbCountCells, settled, by probe */
    uint64_t blocked_traps; /* the signals that a trap would unblock */
} UbSpaceThread;

struct UbSpace {
    UbTracer *tracer;
    pid_t pid;
    int memory;
    GPtrArray *hooks;
    GHashTable *threads; /* UbSpaceThread, by tid */
    uint64_t counters;   /* 0 until the first hook */
    bool is_block_taken[UB_MAX_THREADS];
    int probe_count; /* above the highest number in use */
    bool is_closed;  /* nothing may be hooked any more */
};

bool ub_read_memory(int memory, uint64_t address, void *bytes, size_t size);
bool ub_write_memory(int memory, uint64_t address, const void *bytes, size_t size);

bool ub_hook_is_in_place(const UbHook *hook, int memory);

/* The hook whose probe holds the address, and the op there; or NULL. */
UbHook *ub_hook_running(const UbSpace *space, uint64_t pc, const UbOp **op);

/* The instruction, other than the first, that the hook covers and that starts at the address; or
 * UB_NONE. */
int ub_covered_instruction(const UbHook *hook, uint64_t address);

/* To be called before a thread is left where it may run into a hook's middle. False if the trap
 * there would change the program's signal actions. */
bool ub_prepare_for_trap(UbSpace *space, pid_t tid, const UbHook *hook);

/* Whether the thread is stopped for a trap, which must find it where it is. */
bool ub_has_trapped(pid_t tid);

UbSpaceThread *ub_space_thread(UbSpace *space, pid_t tid);

/* Gives the thread counters, if it has none. False if there are no more. */
bool ub_give_counters(UbSpace *space, pid_t tid);

/* These move a thread, with its count, between the program's code and a probe. */
void ub_move_into_probe(UbSpace *space, pid_t tid, const UbHook *hook, int instruction);
void ub_move_out_of_probe(UbSpace *space, pid_t tid);

#endif
