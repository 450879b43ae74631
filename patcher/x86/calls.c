/* Calls within a twin, and callees whose stack pointer is to stand still. */
#include "patcher/x86/build.h"

enum { WORD = 8, FIELD = 4, SPARE = UB_X86_R8 + 3, UNLESS_ABOVE = 6 };

UbInstruction ub_x86_call_instruction(uint64_t target) {
    static const uint8_t bytes[UB_HOOK_SIZE] = {0xe8};
    UbInstruction call;
    ub_x86_decode(bytes, sizeof bytes, 0, &call);
    call.target = target;
    return call;
}

void ub_x86_emit_call(UbCode *code, int label) {
    UbOp *op = EMIT(code, "CALL64pcrel32", IMM(0));
    op->kind = UB_OP_JUMP;
    op->label = label;
    op->is_call = true;
}

void ub_x86_emit_return(UbCode *code, G_GNUC_UNUSED const UbInstruction *written) {
    EMIT(code, "RET64", NO_OPERANDS);
}

void ub_x86_emit_library_call(UbCode *code, const UbInstruction *call) {
    int padding = code->pushed % (2 * WORD);
    ub_emit_move_stack(code, -padding);
    ub_emit_copy(code, call);
    ub_emit_move_stack(code, padding);
}

void ub_x86_emit_bulk_call(UbCode *code, const UbInstruction *call, const UbBulkCells *cells) {
    UbRegister count = ub_x86_64.argument_order[2];
    UbPlace left = ub_place_in_frame(cells->left);
    int again = ub_code_new_label(code), fits = ub_code_new_label(code);
    ub_code_place_label(code, again);
    ub_x86_emit_store(code, left, count, WORD);
    EMIT(code, "CMP64ri32", REG(count, WORD), IMM(UB_BULK_PIECE));
    ub_x86_emit_branch_on(code, UNLESS_ABOVE, fits);
    EMIT(code, "MOV32ri", REG(count, FIELD), IMM(UB_BULK_PIECE));
    ub_code_place_label(code, fits);
    ub_emit_subtract(code, left, count);
    ub_x86_emit_offset(code, ub_x86_64.argument_order[0], UB_X86_RSP, cells->destination, WORD);
    ub_x86_emit_offset(code, ub_x86_64.argument_order[1], UB_X86_RSP, cells->source, WORD);
    ub_x86_emit_library_call(code, call);
    ub_x86_emit_load(code, count, WORD, left);
    EMIT(code, "TEST64rr", REG(count, WORD), REG(count, WORD));
    ub_emit_branch_on_equality(code, false, again);
}

static UbPlace lowered(const UbInstruction *instruction, int depth) {
    UbPlace place = ub_place_of(instruction);
    place.address.displacement -= place.address.base == UB_X86_RSP ? depth : 0;
    return place;
}

/* No instruction moves from memory to memory, so a register is borrowed. */
static void emit_push_of_value(UbCode *code, const UbInstruction *push, const UbMcInst *inst,
                               int depth) {
    UbPlace top = ub_place_in_frame(-depth - WORD), kept = ub_place_in_frame(-depth - 2 * WORD);
    if (!push->access_width) {
        EMIT(code, "MOV64mi32", MEM(top), IMM(inst->operands[0]));
        return;
    }
    ub_x86_emit_store(code, kept, SPARE, WORD);
    ub_x86_emit_load(code, SPARE, WORD, lowered(push, depth));
    ub_x86_emit_store(code, top, SPARE, WORD);
    ub_x86_emit_load(code, SPARE, WORD, kept);
}

bool ub_x86_emit_with_fixed_stack(UbCode *code, const UbInstruction *instruction, int depth) {
    UbMcInst inst = ub_x86_inst(instruction);
    const char *name = ub_x86_opcode(&inst)->name;
    UbRegisters stack = UB_X86_BIT(UB_X86_RSP);
    UbRegister first = inst.is_register & 1 ? ub_x86_register(inst.operands[0])->reg : 0;
    bool is_plain = !instruction->stack_change && !instruction->hazard;
    if (g_str_equal(name, "PUSH64r") && first != UB_X86_RSP)
        ub_x86_emit_store(code, ub_place_in_frame(-depth - WORD), first, WORD);
    else if (g_str_equal(name, "POP64r") && first != UB_X86_RSP)
        ub_x86_emit_load(code, first, WORD, ub_place_in_frame(-depth));
    else if (g_str_equal(name, "PUSH64rmm") || g_str_has_prefix(name, "PUSH64i"))
        emit_push_of_value(code, instruction, &inst, depth);
    else if (g_str_equal(name, "LEAVE64"))
        ub_x86_emit_load(code, ub_x86_64.frame_pointer, WORD,
                         ub_place_at(ub_x86_64.frame_pointer, 0));
    else if (is_plain && instruction->writes & stack)
        return !(instruction->writes & ~stack & ~ub_x86_64.flags) &&
               !ub_has_trait(instruction, UB_TRAIT_STORES);
    else if (is_plain && g_str_has_prefix(name, "MOV64rr"))
        ub_x86_emit_offset(code, first, UB_X86_RSP, -depth, WORD);
    else if (is_plain && !(instruction->reads & stack) &&
             !ub_has_trait(instruction, UB_TRAIT_GATHERS))
        ub_x86_emit_redirected(code, instruction, lowered(instruction, depth), UB_NO_REGISTER);
    else
        return false;
    return true;
}
