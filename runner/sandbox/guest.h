/* What ubound and the guest, the few instructions that run the sandbox, both know: cells at fixed
 * offsets from the guest's counter base, and the commands that it carries out. */
#ifndef UBOUND_GUEST_H
#define UBOUND_GUEST_H

#define GUEST_COUNT 0x000 /* UbCountCells */
#define GUEST_COUNT_AT_EXITS 0x008
#define GUEST_COUNT_WORDS 5
#define GUEST_LOG 0x030
#define GUEST_DISPATCHER 0x038
#define GUEST_STOP 0x040
#define GUEST_DISPATCHER_SAVES 0x048 /* three words */
#define GUEST_BUDGET 0x060           /* pieces */
#define GUEST_JUMP 0x068
#define GUEST_PAGE_COUNT 0x070
#define GUEST_PAGE_LIMIT 0x078
#define GUEST_ENDING 0x080
#define GUEST_TICKS_LEFT 0x088
#define GUEST_TICK 0x090 /* where the next is recorded */
#define GUEST_STACK 0x098
#define GUEST_START_TIME 0x0a0
#define GUEST_COMMAND 0x0a8
#define GUEST_FLOAT_STATUS 0x0b0
#define GUEST_LOG_END 0x0b8
#define GUEST_SELF 0x0c0
#define GUEST_MEMORY_FILE 0x0c8
#define GUEST_CHANNEL_FILE 0x0d0
#define GUEST_MISSED_PAGE 0x0d8 /* the last that was not mapped */
#define GUEST_COMMANDS 0x0e0
#define GUEST_RANGES 0x0e8 /* that may be read, as start and end, up to one that ends at 0 */
#define GUEST_PAGES 0x0f0
#define GUEST_POOL 0x0f8 /* each page as it was read */
#define GUEST_TABLE 0x100
#define GUEST_FRESH_STACK 0x108 /* start and end of what reads as zeros where it is not mapped */
#define GUEST_REGISTERS 0x120   /* sixteen, then the program counter and the flags */
#define GUEST_PC 0x1a0
#define GUEST_FLAGS 0x1a8
#define GUEST_CLOCK 0x1b0 /* start and end of the program's clock pages; start of the guest's */
#define GUEST_QUIET_PAGES 0x1c8 /* a tick that finds this page count ends the run; -1 for none */
#define GUEST_SCRATCH 0x1d0     /* two words */
#define GUEST_CELLS_END 0x200

#define GUEST_POOL_PAGES 1024
#define GUEST_TABLE_BITS 16

/* A command is its number and seven words. */
#define GUEST_DONE 0
#define GUEST_SYSTEM_CALL 1  /* number, six arguments */
#define GUEST_COPY 2         /* to, from, size */
#define GUEST_TOUCH 3        /* list, count */
#define GUEST_LOAD_VECTORS 4 /* area */
#define GUEST_RUN 5   /* address, budget, expected ending; then cycles, new pages, stack pointer */
#define GUEST_FLUSH 6 /* list, count */
#define GUEST_SWEEP 7 /* start, size */
#define GUEST_RESTORE 8 /* list of lines, each as to and from; count */

/* Why a run ended. Any other number is that of a signal. */
#define GUEST_STOPPED 100
#define GUEST_OUT_OF_BUDGET 101
#define GUEST_UNTRANSLATED 102
#define GUEST_TICKED 103
#define GUEST_OUT_OF_PAGES 104
#define GUEST_UNREADABLE 105

#ifndef __ASSEMBLER__

#include <signal.h>
#include <stdint.h>

#include "runner/trace/registers.h"
#include "ubound/counting.h"

typedef struct {
    uint64_t kind;
    union {
        uint64_t words[7];
        struct {
            uint64_t address, budget, expected_ending;
            uint64_t cycles, new_pages, stack_pointer;
            uint64_t first_branches; /* taken before the clock is read */
        } run;
    };
} UbGuestCommand;

/* The dispatcher starts at the hash of an address and goes on to the first empty entry. */
typedef struct {
    uint64_t address, code, number, log_bytes;
} UbGuestPiece;

static inline uint64_t ub_guest_hash(uint64_t address) {
    return (address ^ address >> GUEST_TABLE_BITS) & ((1 << GUEST_TABLE_BITS) - 1);
}

typedef struct {
    uint64_t time, page_count;
    UbCountCells cells;
    uint64_t registers[17]; /* the start of an mcontext_t */
} UbGuestTick;

G_STATIC_ASSERT(sizeof(UbCountCells) == GUEST_COUNT_WORDS * sizeof(uint64_t));

/* The guest's code, which runs at any address. */
extern const char ub_guest_code[], ub_guest_code_end[];
extern const char ub_guest_start[];  /* a function that takes the counter base */
extern const char ub_guest_follow[]; /* goes on from GUEST_PC in translated code */
extern const char ub_guest_spin[];   /* counts the cycles for which it is not interrupted */
extern const char ub_guest_dispatcher[], ub_guest_stop[];
extern const char ub_guest_on_fault[], ub_guest_on_tick[], ub_guest_signal_return[];

/* Only guest_x86.c knows the registers' names. */
void ub_guest_set_state(uint64_t *registers, const UbThreadState *state);
void ub_guest_clear_float_flags(uint8_t *vector_area);
bool ub_guest_met_denormals(uint64_t float_status);

/* Sets how denormal numbers are treated: as zeros for all bits, or as an earlier result says. */
uint32_t ub_guest_swap_flushing(uint8_t *vector_area, uint32_t wanted);
UbSystemCall ub_guest_thread_base_call(const UbThreadState *state);
uint64_t ub_tick_register(const UbGuestTick *tick, UbRegister reg);
uint64_t ub_tick_pc(const UbGuestTick *tick);
uint64_t ub_read_cycles(void);

/* For the child, between fork and the guest. `code` is where the guest's code has been put. */
bool ub_guest_take_signal(int number, uint64_t code, const char *handler);
bool ub_guest_confine(uint64_t code);

#endif
#endif
