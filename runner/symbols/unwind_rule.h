/* How to get from a frame to its caller's, boiled down from an unwind table to three sums. */
#ifndef UBOUND_UNWIND_RULE_H
#define UBOUND_UNWIND_RULE_H

#include <elfutils/libdw.h>

#include "runner/trace/registers.h"

typedef enum {
    UB_BASE_UNKNOWN, /* a register that is not followed, or an expression that is no such sum */
    UB_BASE_ZERO,
    UB_BASE_STACK_POINTER,
    UB_BASE_FRAME_POINTER,
    UB_BASE_LINK_REGISTER, /* known only in the innermost frame */
    UB_BASE_CALLER_STACK,  /* DWARF's canonical frame address */
    UB_BASE_COUNT
} UbUnwindBase;

typedef struct {
    int32_t offset;
    uint8_t base;     /* UbUnwindBase */
    bool is_indirect; /* the value lies in memory, at that sum */
} UbUnwindValue;

typedef struct {
    UbUnwindValue caller_stack, return_address, frame_pointer;
    bool is_outermost;
    bool is_signal_frame; /* so its caller was interrupted, and made no call */
} UbUnwindRule;

typedef struct {
    uint64_t pc, stack_pointer, frame_pointer, link_register;
} UbUnwoundFrame;

UbUnwoundFrame ub_innermost_frame(const UbThreadState *state);

/* `address` is in the terms of the table. Where that has no entry, every value is unknown. */
UbUnwindRule ub_unwind_rule_at(Dwarf_CFI *table, uint64_t address);

#endif
