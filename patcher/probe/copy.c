#include "patcher/probe/copy.h"

#include "patcher/code/clone.h"
#include "patcher/flow/flow.h"
#include "ubound/probe.h"

bool ub_can_move(const UbInstruction *instruction) {
    bool is_harmless = instruction->hazard == UB_HAZARD_NONE ||
                       instruction->hazard == UB_HAZARD_HIDDEN_ACCESS ||
                       instruction->hazard == UB_HAZARD_STRING;
    bool has_own_flow = (instruction->flow == UB_FLOW_NEXT && !instruction->target) ||
                        instruction->flow == UB_FLOW_JUMP || instruction->flow == UB_FLOW_BRANCH ||
                        instruction->flow == UB_FLOW_RETURN;
    return is_harmless && has_own_flow &&
           !ub_has_trait(instruction, UB_TRAIT_SHORT_REACH | UB_TRAIT_CALLS | UB_TRAIT_MATH_CALL);
}

bool ub_can_copy_nest(const UbFunction *function, const UbLoop *loop) {
    for (int b = 0; b < loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[loop->blocks.items[b]];
        if (ub_leaves_function(function, loop->blocks.items[b]))
            return false;
        for (int i = block->first; i <= block->last; i++)
            if (!ub_can_move(&function->instructions[i]))
                return false;
    }
    return !loop->has_side_entry && !loop->string;
}

bool ub_has_live_flags(const UbFunction *function, int instruction) {
    const UbBlock *block = &function->blocks[function->block_of[instruction]];
    UbRegisters live =
        instruction == block->first ? block->live_in : ub_live_after(function, instruction - 1);
    return live & ub_target->flags;
}

void ub_emit_moved(UbCode *code, const UbInstruction *instructions, int first, int last) {
    for (code->origin = first; code->origin <= last; code->origin++) {
        const UbInstruction *instruction = &instructions[code->origin];
        if (instruction->flow == UB_FLOW_BRANCH || instruction->flow == UB_FLOW_JUMP) {
            ub_target->emit_branch(code, instruction, UB_NONE);
            ub_code_op(code, ub_code_length(code) - 1)->address = instruction->target;
        } else {
            ub_target->emit_unchanged(code, instruction);
        }
    }
    code->origin = UB_NONE;
    ub_emit_jump_out(code, ub_instruction_end(&instructions[last]));
}

typedef struct {
    UbCode *code;
    UbNestCopy *copy;
    UbIndices exits; /* triples: label, block left, block reached */
} Copier;

static bool copy_instruction(void *context, int instruction, G_GNUC_UNUSED int number,
                             G_GNUC_UNUSED GError **error) {
    const Copier *copier = context;
    if (instruction == copier->copy->marked)
        ub_code_place_label(copier->code, copier->copy->mark);
    ub_target->emit_unchanged(copier->code, &copier->code->function->instructions[instruction]);
    return true;
}

static void start_iteration(void *context) {
    const Copier *copier = context;
    ub_emit_count_iteration(copier->code, copier->copy->counting, copier->copy->stop_label);
}

static int exit_label(void *context, int from, int to) {
    Copier *copier = context;
    int label = ub_code_new_label(copier->code);
    ub_append_index(&copier->exits, label);
    ub_append_index(&copier->exits, from);
    ub_append_index(&copier->exits, to);
    return label;
}

void ub_emit_nest_copy(UbCode *code, UbNestCopy *copy) {
    const UbFunction *function = code->function;
    Copier copier = {code, copy, {0}};
    UbClone clone = {code,
                     copy->loop,
                     1,
                     .context = &copier,
                     .emit_instruction = copy_instruction,
                     .start_iteration = copy->counting ? start_iteration : NULL,
                     .exit_label = exit_label};
    copy->mark = copy->marked == UB_NONE ? UB_NONE : ub_code_new_label(code);
    code->count_state = (UbCountState){0};
    if (copy->counting)
        ub_mark_counting(code, copy->counting);
    ub_clone_nest(&clone, NULL);
    /* Last first, so that the body can fall into the exit at its end. */
    for (int i = copier.exits.count - 3; i >= 0; i -= 3) {
        const int *exit = &copier.exits.items[i];
        code->origin = function->blocks[exit[2]].first;
        ub_code_fall_into_label(code, exit[0]);
        if (copy->counting)
            ub_emit_count_exit(code, copy->counting, exit[1]);
        ub_emit_jump_out(code, function->instructions[code->origin].address);
    }
    g_free(copier.exits.items);
    copy->header = clone.header;
}
