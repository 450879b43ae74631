/* A probe is a counting copy of a whole nest, or else a detour: a count, the few instructions that
 * its jump covers, and a jump back. Neither holds a call, so no return address points into one. */
#include "patcher/code/clone.h"
#include "patcher/flow/flow.h"
#include "patcher/probe/counting.h"
#include "patcher/probe/limited.h"

static bool is_call(const UbInstruction *instruction) {
    return ub_has_trait(instruction, UB_TRAIT_CALLS | UB_TRAIT_MATH_CALL);
}

static bool can_move(const UbInstruction *instruction, const UbProbeOptions *options) {
    bool is_harmless = instruction->hazard == UB_HAZARD_NONE ||
                       instruction->hazard == UB_HAZARD_HIDDEN_ACCESS ||
                       instruction->hazard == UB_HAZARD_STRING;
    bool has_own_flow = instruction->flow == UB_FLOW_NEXT || instruction->flow == UB_FLOW_JUMP ||
                        instruction->flow == UB_FLOW_BRANCH || instruction->flow == UB_FLOW_RETURN;
    if (is_call(instruction))
        return options->stop_cell != 0;
    return is_harmless && has_own_flow && !ub_has_trait(instruction, UB_TRAIT_SHORT_REACH);
}

static bool can_copy(const UbFunction *function, const UbLoop *loop,
                     const UbProbeOptions *options) {
    for (int b = 0; b < loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[loop->blocks.items[b]];
        if (ub_leaves_function(function, loop->blocks.items[b]))
            return false;
        for (int i = block->first; i <= block->last; i++)
            if (is_call(&function->instructions[i]) ||
                !can_move(&function->instructions[i], options))
                return false;
    }
    return !loop->has_side_entry;
}

static bool is_jumped_to(const UbFunction *function, int instruction) {
    int b = function->block_of[instruction];
    const UbBlock *block = &function->blocks[b];
    if (block->first != instruction || block->order == UB_NONE)
        return false;
    return block->predecessors.count != 1 || function->blocks[b - 1].next != b;
}

/* The last instruction that a jump at `first` covers, or UB_NONE. Other code must not lead to one
 * of the covered, unless it is in `copied` and so never runs. */
static int find_covered(const UbFunction *function, int first, const UbLoop *copied,
                        const UbProbeOptions *options) {
    uint64_t end = function->instructions[first].address + ub_hook_size;
    for (int i = first; i < function->instruction_count; i++) {
        const UbInstruction *instruction = &function->instructions[i];
        const UbBlock *block = &function->blocks[function->block_of[i]];
        bool follows = i == first || instruction->address == ub_instruction_end(instruction - 1);
        bool is_safe = copied ? ub_loop_contains(copied, block->loop)
                              : i == first || !is_jumped_to(function, i);
        if (!follows || !is_safe || !can_move(instruction, options))
            return UB_NONE;
        if (ub_instruction_end(instruction) >= end)
            return i;
    }
    return UB_NONE;
}

static bool has_live_flags(const UbFunction *function, int instruction) {
    const UbBlock *block = &function->blocks[function->block_of[instruction]];
    UbRegisters live =
        instruction == block->first ? block->live_in : ub_live_after(function, instruction - 1);
    return live & ub_target.flags;
}

/* A jump that covers just one instruction can never be entered in its middle. */
static bool place_detour(UbProbe *probe, const UbLoop *loop, const UbProbeOptions *options) {
    const UbFunction *function = probe->code->function;
    const UbBlock *header = &function->blocks[loop->header];
    probe->first = UB_NONE;
    for (int i = header->first; i <= (options->stop_cell ? header->first : header->last); i++) {
        int last = has_live_flags(function, i) ? UB_NONE : find_covered(function, i, NULL, options);
        if (last != UB_NONE &&
            (probe->first == UB_NONE || (last == i && probe->last > probe->first))) {
            probe->first = i;
            probe->last = last;
        }
    }
    return probe->first != UB_NONE;
}

static void emit_covered(UbProbe *probe) {
    UbCode *code = probe->code;
    const UbInstruction *instructions = code->function->instructions;
    for (code->origin = probe->first; code->origin <= probe->last; code->origin++) {
        const UbInstruction *instruction = &instructions[code->origin];
        if (instruction->flow == UB_FLOW_BRANCH || instruction->flow == UB_FLOW_JUMP) {
            ub_emit_branch(code, instruction, UB_NONE);
            ub_code_op(code, ub_code_length(code) - 1)->address = instruction->target;
        } else {
            ub_emit_unchanged(code, instruction);
        }
    }
    code->origin = UB_NONE;
    ub_emit_jump_out(code, ub_instruction_end(&instructions[probe->last]));
}

typedef struct {
    UbProbe *probe;
    int stop_label;
    UbIndices exits; /* triples: label, block left, block reached */
} Copier;

static bool copy_instruction(void *context, int instruction, G_GNUC_UNUSED int copy,
                             G_GNUC_UNUSED GError **error) {
    UbCode *code = ((Copier *)context)->probe->code;
    ub_emit_unchanged(code, &code->function->instructions[instruction]);
    return true;
}

static void start_iteration(void *context) {
    Copier *copier = context;
    ub_emit_count_iteration(copier->probe->code, &copier->probe->counting, copier->stop_label);
}

static int exit_label(void *context, int from, int to) {
    Copier *copier = context;
    int label = ub_code_new_label(copier->probe->code);
    ub_append_index(&copier->exits, label);
    ub_append_index(&copier->exits, from);
    ub_append_index(&copier->exits, to);
    return label;
}

static void emit_copy(UbProbe *probe, const UbLoop *loop, int stop_label) {
    UbCode *code = probe->code;
    const UbFunction *function = code->function;
    Copier copier = {probe, stop_label, {0}};
    UbClone clone = {code,
                     loop,
                     1,
                     .context = &copier,
                     .emit_instruction = copy_instruction,
                     .start_iteration = start_iteration,
                     .exit_label = exit_label};
    ub_mark_counting(code, &probe->counting);
    ub_clone_nest(&clone, NULL);
    /* Last first, so that the body can fall into the exit at its end. */
    for (int i = copier.exits.count - 3; i >= 0; i -= 3) {
        const int *exit = &copier.exits.items[i];
        code->origin = function->blocks[exit[2]].first;
        ub_code_fall_into_label(code, exit[0]);
        ub_emit_count_exit(code, &probe->counting, exit[1]);
        ub_emit_jump_out(code, function->instructions[code->origin].address);
    }
    g_free(copier.exits.items);
    code->origin = probe->first;
    ub_code_place_label(code, probe->entry);
    ub_emit_count_entry(code, &probe->counting);
    ub_emit_jump(code, clone.header);
}

static UbProbe *new_probe(const UbFunction *function, int cells) {
    UbProbe *probe = g_new0(UbProbe, 1);
    probe->code = ub_code_new(function);
    probe->entry = ub_code_new_label(probe->code);
    probe->counting = (UbCounting){UB_COUNT_IN_MEMORY, cells, UB_NO_REGISTER, 8, 1, UB_NONE};
    return probe;
}

static void start_detour(UbProbe *probe) {
    probe->code->origin = probe->first;
    ub_code_place_label(probe->code, probe->entry);
}

static UbProbe *refuse(GError **error) {
    ub_fail(error, UB_ERROR_REFUSED, "has no place where its iterations can be counted safely");
    return NULL;
}

static UbProbe *build_for_string(const UbFunction *function, const UbInstruction *string,
                                 const UbProbeOptions *options, GError **error) {
    g_autoptr(UbProbe) probe = new_probe(function, options->cells);
    probe->first = (int)(string - function->instructions);
    probe->last = find_covered(function, probe->first, NULL, options);
    if (probe->last == UB_NONE || has_live_flags(function, probe->first))
        return refuse(error);
    start_detour(probe);
    if (options->stop_cell) {
        ub_emit_unchanged(probe->code, string);
        ub_emit_jump_through(probe->code, ub_place_of_thread(options->stop_cell));
    } else {
        ub_emit_count_elements(probe->code, &probe->counting);
        emit_covered(probe);
    }
    return ub_code_lay_out(probe->code, error) ? g_steal_pointer(&probe) : NULL;
}

UbProbe *ub_probe_build(const UbFunction *function, const UbLoop *loop,
                        const UbProbeOptions *options, GError **error) {
    if (loop->string)
        return build_for_string(function, loop->string, options, error);
    g_autoptr(UbProbe) probe = new_probe(function, options->cells);
    UbCode *code = probe->code;
    int header = function->blocks[loop->header].first;
    int stop_label = options->stop_cell ? ub_code_new_label(code) : UB_NONE;
    int covered = can_copy(function, loop, options) && !has_live_flags(function, header)
                      ? find_covered(function, header, loop, options)
                      : UB_NONE;
    bool has_detour = place_detour(probe, loop, options);
    probe->copies_nest = covered != UB_NONE && (options->prefers_copy || !has_detour);
    if (probe->copies_nest) {
        probe->first = header;
        probe->last = covered;
        probe->counting =
            ub_choose_counting(function, loop, options->cells, options->may_use_induction);
        emit_copy(probe, loop, stop_label);
    } else if (has_detour) {
        start_detour(probe);
        ub_emit_count_iteration(code, &probe->counting, stop_label);
        emit_covered(probe);
    } else {
        return refuse(error);
    }
    if (stop_label != UB_NONE) {
        ub_code_place_label(code, stop_label);
        ub_emit_count_exit(code, &probe->counting, loop->header);
        ub_emit_jump_through(code, ub_place_of_thread(options->stop_cell));
        if (probe->copies_nest)
            ub_add_limited_copy(probe, loop, options->stop_cell);
    }
    return ub_code_lay_out(code, error) ? g_steal_pointer(&probe) : NULL;
}

void ub_probe_free(UbProbe *probe) {
    if (probe)
        ub_code_free(probe->code);
    g_free(probe);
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

uint64_t ub_op_resume_address(const UbCode *code, const UbOp *op) {
    return op->origin == UB_NONE ? op->address : code->function->instructions[op->origin].address;
}

/* Alignment padding in an outer loop is not copied, so the next instruction stands for it. */
const UbOp *ub_probe_op_for(const UbProbe *probe, int instruction) {
    const UbOp *op = ub_code_op(probe->code, 0);
    while (op->origin < instruction || op->kind == UB_OP_PADDING || op->kind == UB_OP_LABEL)
        op++;
    return op;
}
