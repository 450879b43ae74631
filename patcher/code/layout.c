/* Gives ops their offsets. A loop that spans another number of cache lines can run at half or twice
 * the speed, so padding keeps the original's. */
#include "ubound/emit.h"

/* Padding and jumps size each other. After these rounds only jumps grow, which must end. */
enum { PADDING_ROUNDS = 4 };

static int lines_spanned(int start, int size) {
    return (start % ub_target.line_size + size + ub_target.line_size - 1) / ub_target.line_size;
}

/* Works from the last round's offsets, of which `padding` still has its own. */
static int padding_size(const UbCode *code, const UbOp *padding, int offset) {
    int start = ub_code_label(code, padding->label)->offset;
    int size = ub_code_label(code, padding->padding.end_label)->offset - start;
    int unpadded = offset + start - (padding->offset + padding->size);
    UbRange original = padding->padding.original;
    int phase = (int)(original.start % (uint64_t)ub_target.line_size);
    int lines =
        MAX(lines_spanned(phase, (int)(original.end - original.start)), lines_spanned(0, size));
    if (padding->padding.is_executed && lines_spanned(unpadded, size) == lines)
        return 0;
    while (lines_spanned(phase, size) > lines)
        phase--;
    return (phase - unpadded) & (ub_target.line_size - 1);
}

static bool assign_offsets(UbCode *code, bool sizes_padding) {
    bool changed = false;
    code->size = 0;
    for (int i = 0; i < ub_code_length(code); i++) {
        UbOp *op = ub_code_op(code, i);
        if (op->kind == UB_OP_PADDING && sizes_padding)
            op->size = padding_size(code, op, code->size);
        changed |= op->offset != code->size;
        op->offset = code->size;
        code->size += op->size;
    }
    return changed;
}

static bool grow_jumps(UbCode *code, bool *grew, GError **error) {
    *grew = false;
    for (int i = 0; i < ub_code_length(code); i++) {
        UbOp *op = ub_code_op(code, i);
        if (op->kind != UB_OP_JUMP)
            continue;
        int size = ub_jump_size(op, op->label == UB_NONE
                                        ? INT32_MAX
                                        : ub_code_label(code, op->label)->offset - op->offset);
        if (size == 0)
            return ub_fail(error, UB_ERROR_REFUSED, "has a short branch that its copy outgrows");
        *grew |= size > op->size;
        op->size = MAX(op->size, size);
    }
    return true;
}

static void place_tables(UbCode *code) {
    for (guint t = 0; t < code->tables->len; t++) {
        UbCodeTable *table = &g_array_index(code->tables, UbCodeTable, t);
        table->offset = (code->size + ub_target.line_size - 1) & -ub_target.line_size;
        code->size = table->offset + table->labels.count * table->original->entry_size;
    }
}

static void mark_referenced_labels(UbCode *code) {
    for (int i = 0; i < ub_code_length(code); i++)
        if (ub_code_op(code, i)->kind == UB_OP_JUMP && ub_code_op(code, i)->label != UB_NONE)
            ub_code_label(code, ub_code_op(code, i)->label)->is_referenced = true;
    for (guint t = 0; t < code->tables->len; t++) {
        const UbIndices *labels = &g_array_index(code->tables, UbCodeTable, t).labels;
        for (int i = 0; i < labels->count; i++)
            ub_code_label(code, labels->items[i])->is_referenced = true;
    }
}

bool ub_code_lay_out(UbCode *code, GError **error) {
    mark_referenced_labels(code);
    assign_offsets(code, false);
    bool changed = true;
    for (int round = 0; changed; round++) {
        if (!grow_jumps(code, &changed, error))
            return false;
        changed |= assign_offsets(code, false);
        changed |= round < PADDING_ROUNDS && assign_offsets(code, true);
    }
    place_tables(code);
    return true;
}
