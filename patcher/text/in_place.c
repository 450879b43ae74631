/* With --replace a nest's own lines become its twin, and only those that differ are touched. */
#include "patcher/text/placement.h"

static bool needs_new_text(const UbPlacement *placement, const UbOp *op) {
    return op->is_changed || (op->kind == UB_OP_JUMP && op->label == placement->twin->header &&
                              placement->hooks_header);
}

/* The labels that new text refers to; unchanged jumps keep the file's own. */
static bool *find_used_labels(const UbPlacement *placement) {
    const UbCode *code = placement->twin->code;
    bool *is_used = g_new0(bool, code->labels->len);
    for (int i = 0; i < ub_code_length(code); i++) {
        const UbOp *op = ub_code_op(code, i);
        if (op->kind == UB_OP_JUMP && op->label != UB_NONE &&
            (i >= placement->twin->first_copy_end || needs_new_text(placement, op)))
            is_used[op->label] = true;
    }
    for (guint t = 0; t < code->tables->len; t++) {
        const UbIndices *labels = &g_array_index(code->tables, UbCodeTable, t).labels;
        for (int i = 0; i < labels->count; i++)
            is_used[labels->items[i]] = true;
    }
    return is_used;
}

typedef struct {
    UbPlacement *placement;
    const bool *is_used;
    int next_op;
} Walk;

static bool print_at(UbPlacement *placement, UbEditKind kind, int index, int first, int end,
                     GError **error) {
    GString *out = ub_plan_edit(placement, kind, index, error);
    for (int i = first; out && i < end; i++) {
        const UbOp *op = ub_code_op(placement->twin->code, i);
        if (op->kind != UB_OP_LABEL || kind == UB_EDIT_BEFORE)
            if (!ub_print_op(&placement->printer, op, ub_syntax_at(placement, index), out, error))
                return false;
    }
    return out != NULL;
}

static bool plan_instruction(Walk *walk, int index, GError **error) {
    UbPlacement *placement = walk->placement;
    const UbCode *code = placement->twin->code;
    int first = UB_NONE, end = UB_NONE;
    bool differs = false;
    for (; walk->next_op < placement->twin->first_copy_end; walk->next_op++) {
        int i = walk->next_op;
        const UbOp *op = ub_code_op(code, i);
        if (op->kind != UB_OP_PADDING && op->origin != index)
            break;
        bool is_wanted_label = op->kind == UB_OP_LABEL && walk->is_used[op->label];
        if ((is_wanted_label || op->is_added) &&
            !print_at(placement, op->is_added ? UB_EDIT_AFTER : UB_EDIT_BEFORE, index, i, i + 1,
                      error))
            return false;
        if (op->kind == UB_OP_LABEL || op->kind == UB_OP_PADDING || op->is_added)
            continue;
        first = first == UB_NONE ? i : first;
        end = i + 1;
        differs |= needs_new_text(placement, op);
    }
    bool is_dropped = first == UB_NONE;
    return !(differs || is_dropped) ||
           print_at(placement, UB_EDIT_REPLACE, index, first, end, error);
}

/* The stack pointer is the twin's there, so the function's unwind rules do not hold. */
static bool mark_piece(UbPlacement *placement, int index, const char *name, bool starts,
                       GError **error) {
    GString *out = ub_plan_edit(placement, starts ? UB_EDIT_BEFORE : UB_EDIT_AFTER, index, error);
    if (!out)
        return false;
    uint64_t address = placement->twin->nest->function->instructions[index].address;
    if (ub_source_statement_at(placement->printer.source, address)->has_unwind_info)
        g_string_append(out, starts ? ub_target->text->unwinding_stops
                                    : ub_target->text->unwinding_resumes);
    if (starts)
        g_string_append_printf(out, "%s:\n", name);
    else
        g_string_append_printf(out, "\t.size %s, .-%s\n", name, name);
    return true;
}

static bool plan_piece(Walk *walk, int first, int last, GError **error) {
    g_autofree char *name = ub_next_piece_name(walk->placement);
    if (!mark_piece(walk->placement, first, name, true, error))
        return false;
    for (int index = first; index <= last; index++)
        if (!plan_instruction(walk, index, error))
            return false;
    return mark_piece(walk->placement, last, name, false, error);
}

static bool adjoin(const UbFunction *function, int block, int next) {
    const UbInstruction *last = &function->instructions[function->blocks[block].last];
    return next == block + 1 && last[1].address == ub_instruction_end(last);
}

bool ub_plan_in_place(UbPlacement *placement, GError **error) {
    const UbFunction *function = placement->twin->nest->function;
    const UbIndices *blocks = &placement->twin->nest->loop->blocks;
    g_autofree bool *is_used = find_used_labels(placement);
    Walk walk = {placement, is_used, 0};
    for (int first = 0, last = 0; first < blocks->count; first = ++last) {
        while (last + 1 < blocks->count &&
               adjoin(function, blocks->items[last], blocks->items[last + 1]))
            last++;
        if (!plan_piece(&walk, function->blocks[blocks->items[first]].first,
                        function->blocks[blocks->items[last]].last, error))
            return false;
    }
    return true;
}
