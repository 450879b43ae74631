/* Gives ops their offsets. A loop that spans another number of cache lines can run at half or twice
 * the speed, and so can one whose jumps lie otherwise in their blocks. Padding keeps both. */
#include "ubound/emit.h"

/* Padding and jumps size each other. After these rounds only jumps grow, which must end. */
enum { PADDING_ROUNDS = 4 };

static int lines_spanned(int start, int size) {
    return (start % ub_target->line_size + size + ub_target->line_size - 1) / ub_target->line_size;
}

/* A set of the places in a line at which a loop may start. */
typedef uint64_t Phases;

static Phases phases_below(int end) {
    end = CLAMP(end, 0, ub_target->line_size);
    return end > 0 ? UINT64_MAX >> (64 - end) : 0;
}

static Phases phases_that_span(int size, int lines) {
    int last = lines * ub_target->line_size - size;
    return phases_below(last + 1) & ~phases_below(last + 1 - ub_target->line_size);
}

static bool reaches_end_of_block(uint64_t start, uint64_t end) {
    return (start ^ end) >= (uint64_t)ub_target->jump_block; /* a power of two */
}

/* A comparison that runs as one with its branch counts as a part of it. */
static int start_of_jump(const UbOp *jump) {
    const UbOp *before = jump - 1;
    while (before->kind == UB_OP_LABEL)
        before--;
    UbInstruction decoded = {0};
    if (jump->is_conditional && before->kind == UB_OP_INSTRUCTION)
        ub_target_decode(before->bytes, (size_t)before->size, 0, &decoded);
    return ub_target->fuses_with_branch(&decoded) ? before->offset : jump->offset;
}

static Phases phases_like_original(const UbCode *code, const UbOp *jump, int loop_start) {
    const UbInstruction *original = &code->function->instructions[jump->origin];
    bool is_fused = original->flow == UB_FLOW_BRANCH && jump->origin > 0 &&
                    ub_target->fuses_with_branch(original - 1);
    bool reaches = reaches_end_of_block(
        ub_written_instruction(code->function, jump->origin - is_fused)->address,
        ub_instruction_end(ub_written_instruction(code->function, jump->origin)));
    int start = start_of_jump(jump) - loop_start, end = jump->offset + jump->size - loop_start;
    Phases reaching = 0;
    for (int byte = start + 1; byte <= end; byte++)
        for (int phase = -byte & (ub_target->jump_block - 1); phase < ub_target->line_size;
             phase += ub_target->jump_block)
            reaching |= (Phases)1 << phase;
    return reaches ? reaching : ~reaching;
}

/* Keeps as many of the loop's jumps as those phases allow, from its last, which runs most. */
static Phases narrow_by_jumps(const UbCode *code, const UbOp *padding, Phases phases) {
    const UbOp *first = ub_code_label(code, padding->label);
    for (const UbOp *op = ub_code_label(code, padding->padding.end_label); op > first; op--) {
        if (op->kind != UB_OP_JUMP || op->is_added || op->origin == UB_NONE)
            continue;
        Phases left = phases & phases_like_original(code, op, first->offset);
        phases = left ? left : phases;
    }
    return phases;
}

/* Works from the last round's offsets, of which `padding` still has its own. */
static int padding_size(const UbCode *code, const UbOp *padding, int offset) {
    int line = ub_target->line_size, start = ub_code_label(code, padding->label)->offset;
    int size = ub_code_label(code, padding->padding.end_label)->offset - start;
    int unpadded = offset + start - (padding->offset + padding->size);
    UbRange original = padding->padding.original;
    int phase = (int)(original.start % (uint64_t)line);
    int lines =
        MAX(lines_spanned(phase, (int)(original.end - original.start)), lines_spanned(0, size));
    while (lines_spanned(phase, size) > lines)
        phase--;
    Phases phases =
        phases_that_span(size, lines) | phases_that_span(size, lines_spanned(phase, size));
    if (ub_target->jump_block)
        phases = narrow_by_jumps(code, padding, phases);
    if (padding->padding.is_executed && lines_spanned(unpadded, size) == lines &&
        (phases >> unpadded % line & 1))
        return 0;
    /* The nearest to the original's. */
    for (int step = 1; !(phases >> (phase & (line - 1)) & 1); step++)
        phase += step % 2 ? -step : step;
    return (phase - unpadded) & (line - 1);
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
        int size = ub_target->jump_size(
            op,
            op->label == UB_NONE ? INT32_MAX : ub_code_label(code, op->label)->offset - op->offset);
        if (size == 0)
            return ub_fail(error, UB_ERROR_REFUSED, "has a short branch that its copy outgrows");
        *grew |= size > op->size;
        op->size = MAX(op->size, size);
    }
    return true;
}

/* Narrow entries count from the first of their targets, or from halfway if they have a sign. */
static bool fit_entries(const UbCode *code, UbCodeTable *table) {
    int lowest = INT32_MAX, highest = 0;
    for (int i = 0; i < table->labels.count; i++) {
        int offset = ub_code_label(code, table->labels.items[i])->offset;
        table->lowest_label = offset < lowest ? table->labels.items[i] : table->lowest_label;
        lowest = MIN(lowest, offset);
        highest = MAX(highest, offset);
    }
    return !ub_is_narrow(table->original) ||
           (highest - lowest) / table->original->scale < 1 << 8 * table->original->entry_size;
}

static bool place_tables(UbCode *code, GError **error) {
    for (guint t = 0; t < code->tables->len; t++) {
        UbCodeTable *table = &g_array_index(code->tables, UbCodeTable, t);
        table->offset = (code->size + ub_target->line_size - 1) & -ub_target->line_size;
        code->size = table->offset + table->labels.count * table->original->entry_size;
        if (!fit_entries(code, table))
            return ub_fail(error, UB_ERROR_REFUSED, "has a switch whose table its copy outgrows");
    }
    return true;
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
    return place_tables(code, error);
}
