#include "patcher/probe/loop_end.h"

#include "patcher/probe/copy.h"

enum { WORD = 8, HALF_WORD = 4, LARGEST_CONSTANT = 1 << 24 };

bool ub_is_fixed_in(const UbValues *values, const UbLoop *loop, int value) {
    const UbValue *own = ub_value(values, value);
    return own->kind == UB_VALUE_ENTRY ||
           !ub_loop_holds_block(values->function, loop, own->block) ||
           (own->kind == UB_VALUE_PHI && own->block == loop->header && own->passes_through);
}

bool ub_runs_in_each_iteration(const UbFunction *function, const UbLoop *loop, int block) {
    for (int i = 0; i < loop->latches.count; i++)
        if (!ub_dominates(function, block, loop->latches.items[i]))
            return false;
    return function->blocks[block].loop == loop;
}

static bool is_private(const UbValues *values, int instruction) {
    const UbFacts *facts = &values->facts[instruction];
    return facts->is_in_frame && !ub_cell(values, facts->first_cell)->is_exposed;
}

bool ub_may_overwrite(const UbValues *values, const UbLoop *loop, int load) {
    const UbFunction *function = values->function;
    for (int b = 0; b < loop->blocks.count && !is_private(values, load); b++) {
        const UbBlock *block = &function->blocks[loop->blocks.items[b]];
        for (int i = block->first; i <= block->last; i++)
            if ((ub_has_trait(&function->instructions[i], UB_TRAIT_STORES) &&
                 !is_private(values, i)) ||
                function->instructions[i].hazard || function->instructions[i].flow == UB_FLOW_CALL)
                return true;
    }
    return false;
}

/* Adds what the instruction adds, and returns the register that it adds that to. */
static UbRegister take_term(const UbValues *values, const UbLoop *loop, int index,
                            UbOffset *offset) {
    const UbInstruction *instruction = &values->function->instructions[index];
    const UbOperation *operation = &instruction->operation;
    int sign = operation->kind == UB_OPERATION_SUBTRACT ? -1 : 1;
    if (operation->kind == UB_OPERATION_COPY && operation->left.kind == UB_OPERAND_ADDRESS) {
        offset->constant += instruction->memory.displacement;
        return instruction->memory.index == UB_NO_REGISTER ? instruction->memory.base
                                                           : UB_NO_REGISTER;
    }
    if (operation->left.kind != UB_OPERAND_REGISTER)
        return UB_NO_REGISTER;
    if (operation->kind == UB_OPERATION_COPY) {
        offset->mixes_widths |= operation->width < WORD; /* it may extend the sign */
        return operation->left.reg;
    }
    if (operation->kind != UB_OPERATION_ADD && operation->kind != UB_OPERATION_SUBTRACT)
        return UB_NO_REGISTER;
    if (operation->right.kind == UB_OPERAND_CONSTANT) {
        offset->constant += sign * operation->right.constant;
        return operation->left.reg;
    }
    if (operation->right.kind != UB_OPERAND_REGISTER || offset->stride != UB_NO_REGISTER ||
        !ub_is_fixed_in(values, loop, ub_value_read(values, index, operation->right.reg)))
        return UB_NO_REGISTER;
    offset->stride = operation->right.reg;
    offset->stride_sign = sign;
    return operation->left.reg;
}

/* Returns the phi of the header that the value is an offset from, or UB_NONE. */
static int trace_to_header(const UbValues *values, const UbLoop *loop, int value,
                           UbOffset *offset) {
    *offset = (UbOffset){.stride = UB_NO_REGISTER, .width = WORD};
    for (int count = 0; value != UB_NONE && ub_value(values, value)->kind == UB_VALUE_RESULT;
         count++) {
        const UbValue *result = ub_value(values, value);
        const UbOperation *operation =
            &values->function->instructions[result->instruction].operation;
        if (ub_loop_of(values->function, result->instruction) != loop ||
            operation->width < HALF_WORD || operation->result.kind != UB_OPERAND_REGISTER ||
            operation->result.reg != result->location)
            return UB_NONE;
        offset->mixes_widths |= count > 0 && operation->width != offset->width;
        offset->width = MIN(offset->width, operation->width);
        UbRegister source = take_term(values, loop, result->instruction, offset);
        value =
            source == UB_NO_REGISTER ? UB_NONE : ub_value_read(values, result->instruction, source);
    }
    const UbValue *phi = value == UB_NONE ? NULL : ub_value(values, value);
    if (!phi || phi->kind != UB_VALUE_PHI || phi->block != loop->header ||
        phi->location >= UB_REGISTER_COUNT || ABS(offset->constant) > LARGEST_CONSTANT)
        return UB_NONE;
    offset->reg = (UbRegister)phi->location;
    return ub_register_bit(offset->reg) & ub_target->general ? value : UB_NONE;
}

bool ub_find_step(const UbValues *values, const UbLoop *loop, int phi, UbOffset *step) {
    const UbIndices *predecessors = &values->function->blocks[loop->header].predecessors;
    int carried = UB_NONE;
    for (int i = 0; i < predecessors->count; i++) {
        int input = ub_value(values, phi)->inputs.items[i];
        if (!ub_loop_holds_block(values->function, loop, predecessors->items[i]))
            continue;
        if (carried != UB_NONE && carried != input)
            return false;
        carried = input;
    }
    return trace_to_header(values, loop, carried, step) == phi && !step->mixes_widths;
}

/* UB_NONE unless there is just one, and nothing else could end the loop. */
static int find_only_exit(const UbFunction *function, const UbLoop *loop) {
    int exit = UB_NONE;
    for (int b = 0; b < loop->blocks.count; b++) {
        int number = loop->blocks.items[b];
        const UbBlock *block = &function->blocks[number];
        for (int s = 0; s < block->successors.count; s++) {
            if (ub_loop_holds_block(function, loop, block->successors.items[s]))
                continue;
            if (exit != UB_NONE)
                return UB_NONE;
            exit = number;
        }
        for (int i = block->first; i <= block->last; i++)
            if (!ub_can_move(&function->instructions[i]) &&
                !ub_has_trait(&function->instructions[i], UB_TRAIT_MATH_CALL))
                return UB_NONE;
        if (ub_leaves_function(function, number))
            return UB_NONE;
    }
    return exit;
}

/* The instruction that sets all flags that the branch reads, or UB_NONE. */
static int find_test(const UbValues *values, const UbLoop *loop, int branch) {
    int test = UB_NONE;
    for (UbRegisters left = values->function->instructions[branch].reads; left;) {
        const UbValue *flag =
            ub_value(values, ub_value_read(values, branch, ub_take_register(&left)));
        if (flag->kind != UB_VALUE_RESULT || (test != UB_NONE && test != flag->instruction))
            return UB_NONE;
        test = flag->instruction;
    }
    return test != UB_NONE && ub_loop_of(values->function, test) == loop ? test : UB_NONE;
}

static bool is_fixed_load(const UbValues *values, const UbLoop *loop, int load) {
    UbRegisters address = ub_address_registers(&values->function->instructions[load].memory);
    for (int u = 0; u < values->facts[load].use_count; u++) {
        const UbUse *use = ub_use(values, load, u);
        if ((use->location >= UB_REGISTER_COUNT ||
             (address & ub_register_bit((UbRegister)use->location))) &&
            !ub_is_fixed_in(values, loop, use->value))
            return false;
    }
    return !ub_may_overwrite(values, loop, load);
}

static bool take_limit(const UbValues *values, const UbLoop *loop, int test, UbOperand limit,
                       UbLoopEnd *end) {
    const UbInstruction *instructions = values->function->instructions;
    int load = test;
    if (limit.kind == UB_OPERAND_REGISTER &&
        !ub_is_fixed_in(values, loop, ub_value_read(values, test, limit.reg))) {
        const UbValue *loaded = ub_value(values, ub_value_read(values, test, limit.reg));
        load = loaded->instruction;
        if (loaded->kind != UB_VALUE_RESULT ||
            instructions[load].operation.kind != UB_OPERATION_COPY ||
            instructions[load].operation.left.kind != UB_OPERAND_MEMORY ||
            instructions[load].operation.width < instructions[test].operation.width)
            return false;
        limit = instructions[load].operation.left;
    }
    end->limit = limit;
    end->limit_load = &instructions[load];
    return limit.kind != UB_OPERAND_MEMORY || is_fixed_load(values, loop, load);
}

static bool take_variable(const UbValues *values, const UbLoop *loop, int value, int width,
                          UbLoopEnd *end) {
    UbOffset step;
    int phi = trace_to_header(values, loop, value, &end->variable);
    if (phi == UB_NONE || !ub_find_step(values, loop, phi, &step) || step.constant == 0 ||
        step.stride != UB_NO_REGISTER || end->variable.stride != UB_NO_REGISTER)
        return false;
    end->step = step.constant;
    end->variable.width = MIN(MIN(end->variable.width, step.width), width);
    /* Values whose low halves differ are unequal, but have no order. */
    return width >= HALF_WORD && (!end->is_ordered || end->variable.width == width);
}

static int value_in(const UbValues *values, int instruction, UbOperand operand) {
    return operand.kind == UB_OPERAND_REGISTER ? ub_value_read(values, instruction, operand.reg)
                                               : UB_NONE;
}

static bool read_test(const UbValues *values, const UbLoop *loop, int test, UbLoopEnd *end) {
    const UbOperation *operation = &values->function->instructions[test].operation;
    const UbFacts *facts = &values->facts[test];
    if (operation->kind == UB_OPERATION_COMPARE) {
        end->has_variable_left = take_variable(
            values, loop, value_in(values, test, operation->left), operation->width, end);
        return (end->has_variable_left ||
                take_variable(values, loop, value_in(values, test, operation->right),
                              operation->width, end)) &&
               take_limit(values, loop, test,
                          end->has_variable_left ? operation->right : operation->left, end);
    }
    /* A step that sets the flags compares its result with 0. */
    end->limit = (UbOperand){UB_OPERAND_CONSTANT, UB_NO_REGISTER, 0};
    for (int v = facts->first_result; v < facts->first_result + facts->result_count; v++)
        if (!end->is_ordered && take_variable(values, loop, v, operation->width, end))
            return true;
    return false;
}

bool ub_find_loop_end(const UbValues *values, const UbLoop *loop, UbLoopEnd *end, GError **error) {
    const UbFunction *function = values->function;
    int exit = find_only_exit(function, loop);
    if (exit == UB_NONE || !ub_runs_in_each_iteration(function, loop, exit))
        return ub_fail(error, UB_ERROR_REFUSED,
                       "makes calls or can end early, so reading ahead might fault");
    const UbBlock *block = &function->blocks[exit];
    *end = (UbLoopEnd){ub_last_instruction(function, exit),
                       ub_loop_holds_block(function, loop, block->taken)};
    UbRelation taken = ub_branch_relation(end->branch);
    end->is_ordered = taken == UB_BELOW || taken == UB_ABOVE;
    int test = end->is_ordered || taken == (end->stays_if_taken ? UB_UNEQUAL : UB_EQUAL)
                   ? find_test(values, loop, block->last)
                   : UB_NONE;
    bool is_counted = test != UB_NONE && read_test(values, loop, test, end);
    bool stays_below = ((taken == UB_BELOW) == end->stays_if_taken) == end->has_variable_left;
    return (is_counted && (!end->is_ordered || stays_below == (end->step > 0))) ||
           ub_fail(error, UB_ERROR_REFUSED,
                   "has no count that is known ahead, so reading ahead might fault");
}
