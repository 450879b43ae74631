#include "ubound/stopper.h"

#include "patcher/probe/copy.h"
#include "patcher/probe/limited.h"
#include "ubound/probe.h"

enum { WORD = 8 };

static bool is_jumped_to(const UbFunction *function, int instruction) {
    int b = function->block_of[instruction];
    const UbBlock *block = &function->blocks[b];
    if (block->first != instruction || block->order == UB_NONE)
        return false;
    return block->predecessors.count != 1 || function->blocks[b - 1].next != b;
}

/* The last instruction that a jump at `first` covers, or UB_NONE. Other code must not lead to one
 * of the covered, unless it is in `copied` and so never runs. */
static int find_covered(const UbFunction *function, int first, const UbLoop *copied) {
    uint64_t end = function->instructions[first].address + UB_HOOK_SIZE;
    for (int i = first; i < function->instruction_count; i++) {
        const UbInstruction *instruction = &function->instructions[i];
        const UbBlock *block = &function->blocks[function->block_of[i]];
        bool follows = i == first || instruction->address == ub_instruction_end(instruction - 1);
        bool is_safe = copied ? ub_loop_contains(copied, block->loop)
                              : i == first || !is_jumped_to(function, i);
        if (!follows || !is_safe ||
            !(ub_can_move(instruction) ||
              ub_has_trait(instruction, UB_TRAIT_CALLS | UB_TRAIT_MATH_CALL)))
            return UB_NONE;
        if (ub_instruction_end(instruction) >= end)
            return i;
    }
    return UB_NONE;
}

static UbStopper *new_stopper(const UbFunction *function, UbStopperCells cells) {
    UbStopper *stopper = g_new0(UbStopper, 1);
    stopper->code = ub_code_new(function);
    stopper->entry = ub_code_new_label(stopper->code);
    stopper->counting =
        (UbCounting){UB_COUNT_IN_MEMORY, cells.cells, UB_NO_REGISTER, WORD, 1, UB_NONE, false};
    return stopper;
}

static void emit_stop(UbStopper *stopper, const UbLoop *loop, int label, UbStopperCells cells) {
    ub_code_place_label(stopper->code, label);
    ub_emit_count_exit(stopper->code, &stopper->counting, loop->header);
    ub_emit_jump_through(stopper->code, ub_place_of_thread(cells.stop));
}

static void emit_copy(UbStopper *stopper, const UbLoop *loop, UbStopperCells cells) {
    UbCode *code = stopper->code;
    stopper->counting = ub_choose_counting(code->function, loop, cells.cells, false);
    UbNestCopy copy = {loop, &stopper->counting, ub_code_new_label(code), .marked = UB_NONE};
    ub_emit_nest_copy(code, &copy);
    ub_code_place_label(code, stopper->entry);
    ub_emit_count_entry(code, &stopper->counting);
    ub_target->emit_jump(code, copy.header);
    emit_stop(stopper, loop, copy.stop_label, cells);
    ub_add_limited_copy(stopper, loop, cells.stop);
}

static void emit_detour(UbStopper *stopper, const UbLoop *loop, int first, int last,
                        UbStopperCells cells) {
    UbCode *code = stopper->code;
    int stop_label = ub_code_new_label(code);
    ub_code_place_label(code, stopper->entry);
    ub_emit_count_iteration(code, &stopper->counting, stop_label);
    ub_emit_moved(code, code->function->instructions, first, last);
    emit_stop(stopper, loop, stop_label, cells);
}

UbStopper *ub_loop_stopper_new(const UbFunction *function, const UbLoop *loop, bool prefers_copy,
                               UbStopperCells cells) {
    g_autoptr(UbStopper) stopper = new_stopper(function, cells);
    int header = function->blocks[loop->header].first;
    if (loop->string) {
        ub_code_place_label(stopper->code, stopper->entry);
        ub_target->emit_unchanged(stopper->code, loop->string);
        ub_emit_jump_through(stopper->code, ub_place_of_thread(cells.stop));
    } else {
        int last = find_covered(function, header, NULL);
        bool can_copy =
            ub_can_copy_nest(function, loop) && find_covered(function, header, loop) != UB_NONE;
        if (ub_has_live_flags(function, header) || (!can_copy && last == UB_NONE))
            return NULL;
        if (can_copy && (prefers_copy || last == UB_NONE))
            emit_copy(stopper, loop, cells);
        else
            emit_detour(stopper, loop, header, last, cells);
    }
    return ub_code_lay_out(stopper->code, NULL) ? g_steal_pointer(&stopper) : NULL;
}

int ub_count_covered(const UbInstruction *instructions, int count) {
    for (int i = 0; i < count && ub_can_move(&instructions[i]); i++)
        if (ub_instruction_end(&instructions[i]) >= instructions[0].address + UB_HOOK_SIZE)
            return i + 1;
    return 0;
}

UbStopper *ub_place_stopper_new(const UbInstruction *instructions, int covered,
                                UbStopperCells cells) {
    UbStopper *stopper = new_stopper(NULL, cells);
    ub_code_place_label(stopper->code, stopper->entry);
    ub_emit_quiet_count_down(stopper->code, CELL(&stopper->counting, at_exits),
                             CELL(&stopper->counting, saved), ub_place_of_thread(cells.stop));
    ub_emit_moved(stopper->code, instructions, 0, covered - 1);
    ub_code_lay_out(stopper->code, NULL);
    return stopper;
}

void ub_stopper_free(UbStopper *stopper) {
    if (stopper)
        ub_code_free(stopper->code);
    g_free(stopper);
}
