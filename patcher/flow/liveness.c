/* Which registers hold a value that may still be read.
 *
 * No calling convention is assumed: gcc keeps values across calls in registers that it knows the
 * callee to spare (-fipa-ra), and other compilers return several values. So a call, and leaving
 * the function, read every register but the flags. */
#include "patcher/flow/flow.h"

static UbRegisters live_before(const UbInstruction *instruction, UbRegisters live) {
    if (ub_has_trait(instruction, UB_TRAIT_CALLS))
        return ~ub_target->flags;
    return (live & ~instruction->writes) | ub_input_registers(instruction);
}

static UbRegisters live_out(const UbFunction *function, int b) {
    const UbBlock *block = &function->blocks[b];
    UbRegisters live = ub_leaves_function(function, b) ? ~ub_target->flags : 0;
    for (int s = 0; s < block->successors.count; s++)
        live |= function->blocks[block->successors.items[s]].live_in;
    return live | ub_register_bit(ub_target->stack_pointer);
}

UbRegisters ub_live_after(const UbFunction *function, int instruction) {
    int b = function->block_of[instruction];
    UbRegisters live = live_out(function, b);
    for (int i = function->blocks[b].last; i > instruction; i--)
        live = live_before(&function->instructions[i], live);
    return live;
}

void ub_compute_liveness(UbFunction *function) {
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = function->order.count - 1; i >= 0; i--) {
            UbBlock *block = &function->blocks[function->order.items[i]];
            UbRegisters live = live_before(&function->instructions[block->first],
                                           ub_live_after(function, block->first));
            changed |= live != block->live_in;
            block->live_in = live;
        }
    }
}
