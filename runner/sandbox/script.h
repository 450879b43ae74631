/* What the two files of a sandbox share. */
#ifndef UBOUND_SANDBOX_SCRIPT_H
#define UBOUND_SANDBOX_SCRIPT_H

#include "runner/sandbox/kept_pages.h"
#include "runner/sandbox/sandbox.h"
#include "runner/trace/proc.h"

struct UbSandbox {
    UbGuestProcess guest;
    UbGuestMemory *memory;
    GArray *holes; /* UbRange: all addresses but those that the guest keeps */
    GArray *mappings;
    UbMemorySize mapped_size; /* when those were read; zeros if they are in doubt */
    UbKeptPages kept;
    bool has_stale_code;
    GArray *altered_code; /* uint64_t: the pages */
    GArray *installed;    /* UbRange: the pages of the code that the script installs */
    GArray *spare_pages;  /* uint64_t: those of all scripts */
    GHashTable *copies;   /* of the pages, by their address; those that have been looked at */
    int dirty_line_count; /* UB_NONE where any may be */
    uint64_t own_clock;   /* the first of the pages from which the vDSO reads the time */
    int steps;
    size_t data_bytes;
    bool has_timer; /* that a script which ends early would leave running */
    int core;
    UbCoreKind kind; /* of the core that it times on */
    uint64_t first_cycle;
    int64_t first_time;
    double tick_cost;
    int loads_since_calibration;
};

static inline UbGuestCommand *add_step(UbSandbox *sandbox, UbGuestCommand command) {
    g_assert(sandbox->steps < UB_GUEST_COMMANDS);
    sandbox->memory->commands[sandbox->steps] = command;
    return &sandbox->memory->commands[sandbox->steps++];
}

static inline uint64_t add_data(UbSandbox *sandbox, const void *bytes, size_t size) {
    g_assert(sandbox->data_bytes + size <= sizeof sandbox->memory->data);
    uint8_t *data = memcpy(sandbox->memory->data + sandbox->data_bytes, bytes, size);
    sandbox->data_bytes += (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    return (uint64_t)data;
}

static inline void add_call(UbSandbox *sandbox, UbSystemCall call) {
    UbGuestCommand *step =
        add_step(sandbox, (UbGuestCommand){GUEST_SYSTEM_CALL, .words = {(uint64_t)call.number}});
    memcpy(step->words + 1, call.arguments, sizeof call.arguments);
}

static inline void add_copy(UbSandbox *sandbox, uint64_t to, const void *from, size_t size) {
    add_step(sandbox, (UbGuestCommand){GUEST_COPY, .words = {to, (uint64_t)from, size}});
}

/* Takes out all that a new one has inherited from ubound. */
void ub_sandbox_start_empty(UbSandbox *sandbox);

/* After each script, which may have copied more pages. */
void ub_sandbox_note_copies(UbSandbox *sandbox);

#endif
