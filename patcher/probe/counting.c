#include "patcher/probe/counting.h"

#include <limits.h>

#include "patcher/flow/values.h"

/* Sums wrap around, and what is left of them must hold the iterations between two samples. */
enum { FEWEST_COUNTING_BITS = 28, WORD = 8 };

static int counting_bits(int width, int64_t step) {
    return width * CHAR_BIT - __builtin_ctzll((uint64_t)step);
}

typedef struct {
    UbRegisters used, written_twice;
    int writers[UB_REGISTER_COUNT];
    bool exits_with_flags;
} Survey;

static Survey survey_loop(const UbFunction *function, const UbLoop *loop) {
    Survey survey = {0};
    UbRegisters written = 0;
    for (int b = 0; b < loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[loop->blocks.items[b]];
        for (int i = block->first; i <= block->last; i++) {
            const UbInstruction *instruction = &function->instructions[i];
            survey.used |= ub_input_registers(instruction) | instruction->writes;
            survey.written_twice |= written & instruction->writes;
            written |= instruction->writes;
            for (UbRegisters left = instruction->writes; left;)
                survey.writers[ub_take_register(&left)] = i;
        }
        for (int s = 0; s < block->successors.count; s++) {
            int to = block->successors.items[s];
            survey.exits_with_flags |= !ub_loop_holds_block(function, loop, to) &&
                                       (function->blocks[to].live_in & ub_target->flags);
        }
    }
    return survey;
}

/* With a single write, the register tells the iteration wherever the thread is stopped. */
static bool try_induction(const UbFunction *function, const UbLoop *loop, const Survey *survey,
                          int phi, UbRegisters registers, UbCounting *counting) {
    int location = ub_value(function->values, phi)->location;
    UbRegisters bit = location < UB_REGISTER_COUNT ? ub_register_bit((UbRegister)location) : 0;
    if (!(bit & registers & ub_target->general & ~survey->written_twice))
        return false;
    UbForm self = ub_form_of_atom(phi), step = ub_form_step(function->values, &self, loop);
    int writer = survey->writers[location];
    const UbOperation *operation = &function->instructions[writer].operation;
    bool steps_itself = (ub_input_registers(&function->instructions[writer]) & bit) &&
                        !function->instructions[writer].access_width;
    if (!ub_form_is_constant(&step) || step.constant == 0 || !steps_itself ||
        ub_loop_of(function, writer) != loop ||
        counting_bits(operation->width, step.constant) < FEWEST_COUNTING_BITS)
        return false;
    *counting = (UbCounting){UB_COUNT_BY_INDUCTION,  counting->cells, (UbRegister)location,
                             operation->width,       step.constant,   writer,
                             counting->is_in_program};
    return true;
}

bool ub_find_induction(const UbFunction *function, const UbLoop *loop, UbRegisters registers,
                       UbCounting *counting) {
    ub_function_recall_values(function);
    Survey survey = survey_loop(function, loop);
    const UbIndices *phis = &function->values->phis[loop->header];
    for (int i = 0; !survey.exits_with_flags && i < phis->count; i++)
        if (try_induction(function, loop, &survey, phis->items[i], registers, counting))
            return true;
    return false;
}

UbRegister ub_spare_register(const UbFunction *function, const UbLoop *loop) {
    UbRegisters spare = ub_target->general & ~survey_loop(function, loop).used &
                        ~ub_register_bit(ub_target->stack_pointer);
    return spare ? ub_take_register(&spare) : UB_NO_REGISTER;
}

UbCounting ub_choose_counting(const UbFunction *function, const UbLoop *loop, int cells,
                              bool may_use_induction) {
    UbRegister spare = ub_spare_register(function, loop);
    UbCounting counting = {spare == UB_NO_REGISTER ? UB_COUNT_IN_MEMORY : UB_COUNT_IN_REGISTER,
                           cells,
                           spare,
                           WORD,
                           1,
                           .stepping_instruction = UB_NONE};
    if (may_use_induction)
        ub_find_induction(function, loop, ub_target->general, &counting);
    return counting;
}

void ub_mark_counting(UbCode *code, const UbCounting *counting) {
    code->count_state = (UbCountState){.is_open = counting->kind != UB_COUNT_IN_MEMORY,
                                       .has_borrowed = counting->kind == UB_COUNT_IN_REGISTER};
}

static UbPlace saved_place(const UbCounting *counting) {
    return counting->is_in_program ? ub_place_in_frame(-ub_target->red_zone)
                                   : CELL(counting, saved);
}

void ub_emit_count_entry(UbCode *code, const UbCounting *counting) {
    code->count_state = (UbCountState){0};
    ub_emit_add_constant(code, CELL(counting, entries), 1);
    if (counting->kind == UB_COUNT_BY_INDUCTION) {
        ub_emit_add(code, CELL(counting, at_entries), counting->reg);
    } else if (counting->kind == UB_COUNT_IN_REGISTER) {
        ub_target->emit_store(code, saved_place(counting), counting->reg, WORD);
        ub_target->emit_load(code, counting->reg, WORD, CELL(counting, at_exits));
    }
    ub_mark_counting(code, counting);
}

void ub_emit_count_iteration(UbCode *code, const UbCounting *counting, int stop_label) {
    if (stop_label != UB_NONE)
        ub_emit_count_down(code, counting->reg, CELL(counting, at_exits), stop_label);
    else if (counting->kind == UB_COUNT_IN_REGISTER)
        ub_emit_increment(code, counting->reg);
    else if (counting->kind == UB_COUNT_IN_MEMORY)
        ub_emit_add_constant(code, CELL(counting, at_exits), 1);
}

void ub_emit_count_elements(UbCode *code, const UbCounting *counting) {
    ub_emit_add_constant(code, CELL(counting, entries), 1);
    ub_emit_add(code, CELL(counting, at_exits), ub_target->repeat_count);
}

void ub_emit_count_exit(UbCode *code, const UbCounting *counting, int from_block) {
    ub_mark_counting(code, counting);
    if (counting->kind == UB_COUNT_BY_INDUCTION) {
        ub_emit_add(code, CELL(counting, at_exits), counting->reg);
        code->count_state.is_open = false;
        if (!ub_dominates(code->function, code->function->block_of[counting->stepping_instruction],
                          from_block))
            ub_emit_add_constant(code, CELL(counting, unstepped), 1);
    } else if (counting->kind == UB_COUNT_IN_REGISTER) {
        ub_target->emit_store(code, CELL(counting, at_exits), counting->reg, WORD);
        code->count_state.is_open = false;
        ub_target->emit_load(code, counting->reg, WORD, saved_place(counting));
    }
    code->count_state = (UbCountState){0};
}

UbCountCells ub_settled_cells(const UbCounting *counting, const UbOp *op, UbCountCells cells,
                              uint64_t register_value) {
    if (op && op->count_state.is_open)
        cells.at_exits =
            register_value + (counting->kind == UB_COUNT_BY_INDUCTION ? cells.at_exits : 0);
    return cells;
}

/* Modulo 2^64, by Newton's iteration: each round doubles the bits that are right. */
static uint64_t reciprocal_of_odd(uint64_t odd) {
    uint64_t reciprocal = odd;
    while (odd * reciprocal != 1)
        reciprocal *= 2 - odd * reciprocal;
    return reciprocal;
}

double ub_iterations_between(const UbCounting *counting, const UbCountCells *before,
                             const UbCountCells *after) {
    uint64_t step = (uint64_t)counting->step;
    uint64_t advance = (after->at_exits - after->at_entries) -
                       (before->at_exits - before->at_entries) +
                       (after->unstepped - before->unstepped) * step;
    int zeros = __builtin_ctzll(step);
    int lost = WORD * CHAR_BIT - counting_bits(counting->width, counting->step);
    uint64_t steps = (advance >> zeros) * reciprocal_of_odd(step >> zeros) << lost;
    /* Only a wide variable has a bit to spare for the sign, which shows sums that were spoilt. */
    return counting->width < WORD ? (double)(steps >> lost) : (double)((int64_t)steps >> lost);
}
