/* The sandbox's process: a child that keeps nothing of ubound but one shared block of memory. */
#ifndef UBOUND_SANDBOX_PROCESS_H
#define UBOUND_SANDBOX_PROCESS_H

#include "runner/sandbox/guest.h"
#include "runner/trace/mappings.h"
#include "ubound/reason.h"

enum {
    UB_GUEST_RANGES = 8192,
    UB_GUEST_COMMANDS = 16384,
    UB_GUEST_TICKS = 32,
    UB_GUEST_DIRTY_LINES = 8192,
    UB_GUEST_STATE_WORDS = 18,
    UB_GUEST_PIECES = 1 << (GUEST_TABLE_BITS - 1)
};

enum { UB_GUEST_CHANNEL_FILE, UB_GUEST_MEMORY_FILE, UB_GUEST_FILES };

/* At one address in both processes. The program's code may go astray and write anywhere in it. */
typedef struct {
    _Alignas(UB_PAGE) uint8_t code[UB_PAGE];
    uint64_t cells[GUEST_CELLS_END / sizeof(uint64_t)];
    uint64_t first_state[UB_GUEST_STATE_WORDS];
    _Alignas(64) uint8_t first_vectors[UB_VECTOR_AREA_SIZE];
    UbGuestTick ticks[UB_GUEST_TICKS];
    uint8_t stack[UB_PAGE], signal_stack[1 << 16];
    UbRange ranges[UB_GUEST_RANGES];
    uint64_t pages[GUEST_POOL_PAGES];
    UbGuestPiece table[(1 << GUEST_TABLE_BITS) + UB_GUEST_PIECES];
    UbGuestCommand commands[UB_GUEST_COMMANDS];
    uint64_t dirty_lines[UB_GUEST_DIRTY_LINES][2];
    uint8_t data[1 << 20]; /* that commands refer to */
    uint64_t log[1 << 18];
    _Alignas(UB_PAGE) uint8_t translations[1 << 24];
    uint8_t pool[GUEST_POOL_PAGES][UB_PAGE];
} UbGuestMemory;

static inline uint64_t *ub_guest_cell(UbGuestMemory *memory, int offset) {
    return &memory->cells[(size_t)offset / sizeof(uint64_t)];
}

static inline int ub_guest_page_count(const UbGuestMemory *memory) {
    return (int)MIN(memory->cells[GUEST_PAGE_COUNT / sizeof(uint64_t)], GUEST_POOL_PAGES);
}

static inline uint64_t ub_guest_address(const UbGuestMemory *memory, const char *entry) {
    return (uint64_t)memory->code + (uint64_t)(entry - ub_guest_code);
}

typedef struct {
    UbGuestMemory *memory;
    pid_t pid;
    int channel;
    int wait_status; /* once its pid is 0 */
} UbGuestProcess;

/* The guest reads the program through `program_memory`, an open /proc/PID/mem. */
bool ub_guest_process_start(UbGuestProcess *guest, int program_memory, GError **error);
void ub_guest_process_end(UbGuestProcess *guest);

/* Has the commands carried out. False if the guest died, or took too long and was killed. */
bool ub_guest_process_request(UbGuestProcess *guest);

#endif
