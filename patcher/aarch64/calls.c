/* Calls within a twin, and callees whose stack pointer is to stand still. */
#include "patcher/aarch64/aarch64.h"

enum { WORD = 8 };

UbInstruction ub_a64_call_instruction(uint64_t target) {
    static const uint8_t bytes[UB_A64_SIZE] = {0, 0, 0, 0x94};
    UbInstruction call;
    ub_a64_decode(bytes, sizeof bytes, 0, &call);
    call.target = target;
    return call;
}

/* A return may check the signature of its address, and so remove it. */
void ub_a64_emit_return(UbCode *code, const UbInstruction *written) {
    if (written->flow == UB_FLOW_RETURN)
        ub_a64_emit_unchanged(code, written);
    else
        ub_a64_emit(code, "ret");
}

void ub_a64_emit_library_call(UbCode *code, const UbInstruction *call) {
    ub_a64_emit_unchanged(code, call);
}

UbRegister ub_a64_emit_errno_address(UbCode *code) {
    ub_a64_emit(code, "bl #0")->callee = "__errno_location";
    return ub_aarch64.result;
}

void ub_a64_emit_bulk_call(UbCode *code, const UbInstruction *call, const UbBulkCells *cells) {
    const UbRegister *arguments = ub_aarch64.argument_order;
    UbPlace left = ub_place_in_frame(cells->left);
    int again = ub_code_new_label(code);
    ub_code_place_label(code, again);
    ub_a64_emit(code, "subs x0, x2, #%d", UB_BULK_PIECE);
    ub_a64_emit(code, "csel x0, x0, xzr, hi");
    ub_a64_emit(code, "sub x2, x2, x0");
    ub_a64_emit_store(code, left, arguments[0], WORD);
    ub_a64_emit_offset(code, arguments[0], UB_A64_SP, cells->destination, WORD);
    ub_a64_emit_offset(code, arguments[1], UB_A64_SP, cells->source, WORD);
    ub_a64_emit_unchanged(code, call);
    ub_a64_emit_load(code, arguments[2], WORD, left);
    UbInstruction branch = {.flow = UB_FLOW_BRANCH, .bytes = (uint8_t[UB_A64_SIZE]){0}};
    ub_a64_encode("cbnz x2, #0", (uint8_t *)branch.bytes);
    ub_a64_emit_branch(code, &branch, again);
}

/* As two accesses, so that the analysis follows each saved register by itself. */
static bool emit_halves(UbCode *code, const UbA64Text *text, UbPlace place) {
    UbRegister pair[] = {ub_a64_register(text->operands.items[0]),
                         ub_a64_register(text->operands.items[1])};
    if (!ub_a64_is(text, " ldp stp ") || pair[0] == UB_NO_REGISTER || pair[1] == UB_NO_REGISTER)
        return false;
    int width = ub_a64_letter_size(text->operands.items[0][0]);
    for (int i = 0; i < 2; i++, place.address.displacement += width)
        if (text->mnemonic[0] == 'l')
            ub_a64_emit_load(code, pair[i], width, place);
        else
            ub_a64_emit_store(code, place, pair[i], width);
    return true;
}

bool ub_a64_emit_with_fixed_stack(UbCode *code, const UbInstruction *instruction, int depth) {
    const UbOperation *operation = &instruction->operation;
    const UbRegisters stack = UB_A64_BIT(UB_A64_SP);
    if (instruction->hazard || ub_has_trait(instruction, UB_TRAIT_SCALABLE))
        return false;
    if (instruction->writes & stack)
        return instruction->writes == stack;
    if (instruction->access_width) {
        UbPlace place = ub_place_of(instruction);
        place.address.displacement -= depth;
        UbA64Text text;
        ub_a64_read(instruction->bytes, &text);
        if (!emit_halves(code, &text, place))
            ub_a64_emit_redirected(code, instruction, place, UB_NO_REGISTER);
        return true;
    }
    bool is_copy =
        operation->kind == UB_OPERATION_COPY && operation->left.kind == UB_OPERAND_REGISTER;
    bool is_sum =
        operation->kind == UB_OPERATION_ADD && operation->right.kind == UB_OPERAND_CONSTANT;
    bool is_difference =
        operation->kind == UB_OPERATION_SUBTRACT && operation->right.kind == UB_OPERAND_CONSTANT;
    if (!(is_copy || is_sum || is_difference) || operation->width != WORD ||
        (instruction->writes & ub_aarch64.flags))
        return false;
    int32_t offset = (int32_t)operation->right.constant;
    ub_a64_emit_offset(code, operation->result.reg, UB_A64_SP,
                       (is_difference ? -offset : offset) - depth, WORD);
    return true;
}
