#include "patcher/probe/limited.h"

#include "patcher/code/clone.h"
#include "patcher/flow/flow.h"
#include "patcher/probe/counting.h"

typedef struct {
    UbCode *code;
    const UbInstruction *test; /* sets the flags for the branch after it */
    UbCounting variable;
    UbRegister limit; /* UB_NO_REGISTER where the test is a step of the variable towards 0 */
    int stop_label;
} Limiter;

/* The instruction before the branch that decides between the next iteration and the end. */
static const UbInstruction *find_test(const UbFunction *function, const UbLoop *loop) {
    const UbBlock *latch = &function->blocks[loop->latches.items[0]];
    const UbInstruction *branch = &function->instructions[latch->last];
    bool decides = loop->latches.count == 1 && branch->flow == UB_FLOW_BRANCH &&
                   latch->last > latch->first &&
                   !ub_loop_holds_block(function, loop,
                                        latch->taken == loop->header ? latch->next : latch->taken);
    return decides && (branch[-1].writes & ub_target->flags) ? branch - 1 : NULL;
}

static int count_readers(const UbFunction *function, const UbLoop *loop, UbRegister reg) {
    int readers = 0;
    for (int b = 0; b < loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[loop->blocks.items[b]];
        for (int i = block->first; i <= block->last; i++)
            readers += (ub_input_registers(&function->instructions[i]) & ub_register_bit(reg)) != 0;
    }
    return readers;
}

static bool choose_limit(Limiter *limiter, const UbLoop *loop) {
    const UbFunction *function = limiter->code->function;
    const UbInstruction *test = limiter->test;
    /* A comparison is replaced. Unless it loads, any variable that steps evenly will do. */
    bool compares = test->operation.kind == UB_OPERATION_COMPARE;
    if (!(ub_find_induction(function, loop, test->reads, &limiter->variable) ||
          (compares && test->access_width == 0 &&
           ub_find_induction(function, loop, ub_target->general, &limiter->variable))) ||
        limiter->variable.width < (int)sizeof(uint32_t))
        return false;
    if (compares) {
        limiter->limit = ub_spare_register(function, loop);
        return limiter->limit != UB_NO_REGISTER;
    }
    limiter->limit = UB_NO_REGISTER;
    return (test->writes & ub_register_bit(limiter->variable.reg)) &&
           count_readers(function, loop, limiter->variable.reg) == 1;
}

static bool copy_instruction(void *context, int index, G_GNUC_UNUSED int copy,
                             G_GNUC_UNUSED GError **error) {
    const Limiter *limiter = context;
    const UbInstruction *instruction = &limiter->code->function->instructions[index];
    if (instruction == limiter->test && limiter->limit != UB_NO_REGISTER)
        ub_emit_compare(limiter->code, limiter->variable.reg, limiter->limit,
                        limiter->variable.width);
    else
        ub_target->emit_unchanged(limiter->code, instruction);
    return true;
}

static int exit_label(void *context, G_GNUC_UNUSED int from, G_GNUC_UNUSED int to) {
    return ((const Limiter *)context)->stop_label;
}

/* Leaves in the cell `saved` what the borrowed register must hold at the end. */
static void emit_entry(const Limiter *limiter, UbRegister borrowed) {
    UbCode *code = limiter->code;
    const UbCounting *variable = &limiter->variable;
    ub_target->emit_store(code, CELL(variable, saved), borrowed, sizeof(uint64_t));
    if (borrowed == limiter->limit)
        ub_emit_add(code, CELL(variable, at_exits), variable->reg);
    ub_target->emit_load(code, borrowed, sizeof(uint64_t), CELL(variable, at_exits));
    if (borrowed != limiter->limit)
        ub_emit_subtract(code, CELL(variable, saved), borrowed);
}

void ub_add_limited_copy(UbStopper *stopper, const UbLoop *loop, int stop_cell) {
    UbCode *code = stopper->code;
    Limiter limiter = {code, find_test(code->function, loop), .variable = stopper->counting};
    if (!limiter.test || !choose_limit(&limiter, loop))
        return;
    bool compares = limiter.limit != UB_NO_REGISTER;
    UbRegister borrowed = compares ? limiter.limit : limiter.variable.reg;
    limiter.stop_label = ub_code_new_label(code);
    UbClone clone = {code,
                     loop,
                     1,
                     .limit_branch = limiter.test + 1,
                     .context = &limiter,
                     .emit_instruction = copy_instruction,
                     .exit_label = exit_label};
    ub_clone_nest(&clone, NULL);
    ub_code_fall_into_label(code, limiter.stop_label);
    ub_target->emit_load(code, borrowed, compares ? (int)sizeof(uint64_t) : limiter.variable.width,
                         CELL(&limiter.variable, saved));
    ub_emit_jump_through(code, ub_place_of_thread(stop_cell));

    stopper->limited_entry = ub_code_new_label(code);
    stopper->limit_step = compares ? limiter.variable.step : -limiter.variable.step;
    ub_code_place_label(code, stopper->limited_entry);
    emit_entry(&limiter, borrowed);
    ub_target->emit_jump(code, clone.header);
}
