/* libdw gives every rule as a DWARF expression. Evaluating that once, on sums instead of numbers,
 * covers ordinary frames, realigned ones, PLT stubs and signal frames alike. */
#include "runner/symbols/unwind_rule.h"

#include <dwarf.h>
#include <glib.h>

#include "runner/trace/host.h"
#include "ubound/target.h"

enum { DEEPEST_STACK = 8, WIDEST_SHIFT = 16, PAGE_MASK_BITS = 0xfff };

static const UbUnwindValue unknown = {.base = UB_BASE_UNKNOWN};

typedef struct {
    UbUnwindValue values[DEEPEST_STACK];
    int depth;
} Stack;

UbUnwoundFrame ub_innermost_frame(const UbThreadState *state) {
    return (UbUnwoundFrame){ub_thread_pc(state), ub_thread_stack(state),
                            ub_thread_register(state, ub_host->frame_pointer),
                            ub_host->link_register == UB_NO_REGISTER
                                ? 0
                                : ub_thread_register(state, ub_host->link_register)};
}

static UbUnwindValue sum_of(UbUnwindBase base, int64_t offset) {
    if (offset < INT32_MIN || offset > INT32_MAX)
        return unknown;
    return (UbUnwindValue){.base = (uint8_t)base, .offset = (int32_t)offset};
}

static UbUnwindValue constant(uint64_t number) {
    return sum_of(UB_BASE_ZERO, (int64_t)number);
}

static UbUnwindValue register_plus(uint64_t number, uint64_t offset, uint64_t address) {
    /* A PLT's rule asks only for the place within a stub, which loading does not change. */
    if (number == UB_DWARF_PC)
        return constant((address + offset) & PAGE_MASK_BITS);
    if (number == UB_DWARF_STACK_POINTER)
        return sum_of(UB_BASE_STACK_POINTER, (int64_t)offset);
    return number == UB_DWARF_FRAME_POINTER ? sum_of(UB_BASE_FRAME_POINTER, (int64_t)offset)
                                            : unknown;
}

static UbUnwindValue load_from(UbUnwindValue address) {
    if (address.is_indirect)
        return unknown;
    address.is_indirect = true;
    return address;
}

static UbUnwindValue combine(uint8_t operation, UbUnwindValue left, UbUnwindValue right) {
    if (left.is_indirect || right.is_indirect || right.base != UB_BASE_ZERO)
        return unknown;
    if (operation == DW_OP_plus)
        return sum_of(left.base, (int64_t)left.offset + right.offset);
    if (left.base != UB_BASE_ZERO || left.offset < 0 || right.offset < 0)
        return unknown;
    if (operation == DW_OP_and)
        return constant((uint64_t)left.offset & (uint64_t)right.offset);
    if (operation == DW_OP_ge)
        return constant(left.offset >= right.offset);
    if (operation == DW_OP_shl && right.offset <= WIDEST_SHIFT)
        return constant((uint64_t)left.offset << right.offset);
    return unknown;
}

static UbUnwindValue pop(Stack *stack) {
    return stack->depth > 0 ? stack->values[--stack->depth] : unknown;
}

static UbUnwindValue apply(const Dwarf_Op *operation, Stack *stack, uint64_t address) {
    uint8_t atom = operation->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return constant(atom - DW_OP_lit0);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return register_plus(atom - DW_OP_breg0, operation->number, address);
    if (atom == DW_OP_bregx)
        return register_plus(operation->number, operation->number2, address);
    if (atom == DW_OP_call_frame_cfa)
        return sum_of(UB_BASE_CALLER_STACK, 0);
    UbUnwindValue top = pop(stack);
    if (atom == DW_OP_deref)
        return load_from(top);
    if (atom == DW_OP_plus_uconst)
        return combine(DW_OP_plus, top, constant(operation->number));
    return combine(atom, pop(stack), top);
}

static UbUnwindValue evaluate(const Dwarf_Op *operations, size_t count, uint64_t address) {
    Stack stack = {.depth = 0};
    for (size_t i = 0; i < count; i++) {
        UbUnwindValue value = apply(&operations[i], &stack, address);
        if (value.base == UB_BASE_UNKNOWN || stack.depth == DEEPEST_STACK)
            return unknown;
        stack.values[stack.depth++] = value;
    }
    return pop(&stack);
}

/* `if_unsaved` stands for a register that the frame has not saved. */
static UbUnwindValue saved_register(Dwarf_Frame *frame, int number, uint64_t address,
                                    UbUnwindValue if_unsaved) {
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
        return unknown;
    /* Without operations, libdw tells the same value from a lost one by the pointer. */
    if (count == 0 && !operations && number == ub_host->link_register)
        return sum_of(UB_BASE_LINK_REGISTER, 0);
    return count == 0 ? if_unsaved : load_from(evaluate(operations, count, address));
}

UbUnwindRule ub_unwind_rule_at(Dwarf_CFI *table, uint64_t address) {
    UbUnwindRule rule = {.caller_stack = unknown};
    g_autofree Dwarf_Frame *frame = NULL;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_cfi_addrframe(table, address, &frame) != 0 ||
        dwarf_frame_cfa(frame, &operations, &count) != 0)
        return rule;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame);
    rule.caller_stack = evaluate(operations, count, address);
    rule.return_address = saved_register(frame, return_register, address, constant(0));
    rule.frame_pointer =
        saved_register(frame, UB_DWARF_FRAME_POINTER, address, sum_of(UB_BASE_FRAME_POINTER, 0));
    rule.is_outermost = rule.return_address.base == UB_BASE_ZERO;
    return rule;
}
