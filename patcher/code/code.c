#include "ubound/code.h"

#include <string.h>

#include "ubound/growing.h"
#include "ubound/target.h"

static void clear_table(gpointer table) {
    g_free(((UbCodeTable *)table)->labels.items);
}

UbCode *ub_code_new(const UbFunction *function) {
    UbCode *code = g_new0(UbCode, 1);
    code->function = function;
    code->tables = g_array_new(false, false, sizeof(UbCodeTable));
    g_array_set_clear_func(code->tables, clear_table);
    code->labels = g_array_new(false, false, sizeof(int));
    code->origin = UB_NONE;
    code->spare = UB_NO_REGISTER;
    return code;
}

void ub_code_free(UbCode *code) {
    if (!code)
        return;
    g_free(code->ops);
    g_array_unref(code->tables);
    g_array_unref(code->labels);
    g_free(code);
}

UbOp *ub_code_add(UbCode *code, UbOpKind kind) {
    static const UbOp blank = {.label = UB_NONE, .table = UB_NONE, .is_changed = true};
    code->ops = ub_with_room(code->ops, code->length, sizeof(UbOp), 64);
    UbOp *op = &code->ops[code->length++];
    *op = blank;
    op->kind = kind;
    op->origin = code->origin;
    op->pushed = code->pushed;
    op->count_state = code->count_state;
    return op;
}

int ub_code_new_label(UbCode *code) {
    int unplaced = UB_NONE;
    g_array_append_val(code->labels, unplaced);
    return (int)code->labels->len - 1;
}

void ub_code_place_label(UbCode *code, int label) {
    g_array_index(code->labels, int, label) = ub_code_length(code);
    ub_code_add(code, UB_OP_LABEL)->label = label;
}

void ub_code_fall_into_label(UbCode *code, int label) {
    const UbOp *last = ub_code_op(code, ub_code_length(code) - 1);
    if (last->is_added && last->label == label)
        code->length--;
    ub_code_place_label(code, label);
}

static const UbOp *next_effective(const UbCode *code, const UbOp *op) {
    for (;;) {
        if (op->kind == UB_OP_LABEL || op->kind == UB_OP_PADDING)
            op++;
        else if (op->is_added)
            op = ub_code_label(code, op->label);
        else
            return op;
    }
}

const UbOp *ub_code_op_at(const UbCode *code, uint64_t offset) {
    for (int i = 0; i < ub_code_length(code); i++) {
        const UbOp *op = ub_code_op(code, i);
        if (offset < (uint64_t)op->offset + (uint64_t)op->size)
            return next_effective(code, op);
    }
    return NULL;
}

void ub_emit_jump_out(UbCode *code, uint64_t address) {
    ub_target->emit_jump(code, UB_NONE);
    ub_code_op(code, ub_code_length(code) - 1)->address = address;
}

void ub_emit_move_stack(UbCode *code, int bytes) {
    int pushed = code->pushed;
    code->pushed = 0;
    if (bytes != 0)
        ub_target->emit_offset(code, ub_target->stack_pointer, ub_target->stack_pointer, bytes,
                               sizeof(uint64_t));
    code->pushed = pushed - bytes;
}

void ub_emit_copy(UbCode *code, const UbInstruction *instruction) {
    UbOp *op = ub_code_add(code, UB_OP_INSTRUCTION);
    op->size = instruction->size;
    memcpy(op->bytes, instruction->bytes, instruction->size);
    op->is_changed = false;
    op->has_origin_address = true;
    op->is_pc_relative = ub_has_trait(instruction, UB_TRAIT_PC_RELATIVE);
    op->address = (uint64_t)instruction->memory.displacement;
    if (instruction->target) {
        op->callee = ub_image_callee_name(code->function->image, instruction->target);
        op->address = instruction->target;
        op->calls_address = true;
    }
}
