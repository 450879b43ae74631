/* Reads an integer instruction as `result = left OP right`, for the value analysis. */
#include <string.h>

#include "patcher/aarch64/aarch64.h"

enum { WORD = 8, HALF_WORD = 4, LARGEST_SCALE_LOG = 14, PREDICATE_GRANULE = 2 };

static const UbOperand in_memory = {UB_OPERAND_MEMORY, UB_NO_REGISTER, 0};
static const UbOperand as_address = {UB_OPERAND_ADDRESS, UB_NO_REGISTER, 0};

static UbOperand constant(int64_t value) {
    return (UbOperand){UB_OPERAND_CONSTANT, UB_NO_REGISTER, value};
}

/* The zero register is the constant 0. */
static UbOperand operand_at(const UbA64Text *text, int index) {
    UbRegister reg = ub_a64_register(text->operands.items[index]);
    return reg == UB_NO_REGISTER ? constant(ub_a64_number(text->operands.items[index]))
                                 : (UbOperand){UB_OPERAND_REGISTER, reg, 0};
}

static UbOperand power_of_two(const char *exponent) {
    return constant((int64_t)((uint64_t)1 << (ub_a64_number(exponent) & 63)));
}

static void set_address(UbInstruction *out, UbOperation *operation, UbRegister base,
                        UbRegister index, int64_t scale) {
    out->memory = (UbAddress){base, index, UB_NO_REGISTER, (int16_t)scale, 0};
    operation->kind = UB_OPERATION_COPY;
    operation->left = as_address;
}

/* Its second term may be shifted, or extended and shifted. */
static bool read_sum(const UbA64Text *text, UbInstruction *out, UbOperation *operation) {
    bool compares = ub_a64_is(text, " cmp cmn "), subtracts = ub_a64_is(text, " sub subs ");
    const char *modifier = text->operands.items[3 - compares];
    int64_t shift = ub_a64_number(modifier);
    operation->kind = compares    ? UB_OPERATION_COMPARE
                      : subtracts ? UB_OPERATION_SUBTRACT
                                  : UB_OPERATION_ADD;
    operation->left = operand_at(text, 1 - compares);
    operation->right = operand_at(text, 2 - compares);
    if (operation->right.kind == UB_OPERAND_CONSTANT) {
        int64_t factor = *text->operands.items[2 - compares] == '#' ? INT64_C(1) << shift : 0;
        operation->right.constant *= ub_a64_is(text, " cmn ") ? -factor : factor;
        return true;
    }
    bool extends = *modifier && modifier[1] == 'x';
    if (extends && ub_a64_letter_size(modifier[3]) < HALF_WORD)
        operation->width = (uint8_t)ub_a64_letter_size(modifier[3]);
    else if (extends && modifier[0] == 's' && shift > 0)
        operation->width = MIN(operation->width, ub_a64_letter_size(modifier[3]));
    operation->is_unsigned = !extends || modifier[0] == 'u';
    if (shift == 0)
        return !ub_a64_is(text, " cmn ");
    if (compares || shift > LARGEST_SCALE_LOG || !(extends || g_str_has_prefix(modifier, "lsl")))
        return false;
    set_address(out, operation, operation->left.reg, operation->right.reg,
                (subtracts ? -1 : 1) * (INT64_C(1) << shift));
    return true;
}

/* Counts and steps that are multiples of the length of a vector. */
static bool read_length(const UbA64Text *text, UbInstruction *out, UbOperation *operation) {
    const char *const *operands = text->operands.items;
    if (ub_a64_is(text, " addvl addpl rdvl ")) {
        int unit = ub_a64_is(text, " addpl ") ? PREDICATE_GRANULE : UB_A64_GRANULE;
        set_address(out, operation, ub_a64_register(operands[1]), UB_A64_GRANULES,
                    unit * ub_a64_number(operands[text->operands.count - 1]));
        return true;
    }
    if (!ub_a64_is(text, " cntb cnth cntw cntd incb inch incw incd decb dech decw decd ") ||
        (*operands[1] && !g_str_equal(operands[1], "all")))
        return false;
    int64_t count =
        MAX(ub_a64_number(operands[2]), 1) * UB_A64_GRANULE / ub_a64_letter_size(text->mnemonic[3]);
    set_address(out, operation, text->mnemonic[0] == 'c' ? UB_NO_REGISTER : operation->result.reg,
                UB_A64_GRANULES, text->mnemonic[0] == 'd' ? -count : count);
    return true;
}

static bool read_move_to_memory(const UbA64Text *text, const UbInstruction *out,
                                UbOperation *operation) {
    if (!ub_a64_is(
            text,
            " ldr ldur ldrb ldurb ldrh ldurh ldrsb ldursb ldrsh ldursh ldrsw ldursw str stur "))
        return false;
    bool stores = ub_has_trait(out, UB_TRAIT_STORES);
    *operation = (UbOperation){
        UB_OPERATION_COPY, (uint8_t)out->access_width, !strchr(text->mnemonic + 1, 's'),
        stores ? in_memory : operation->result, stores ? operand_at(text, 0) : in_memory};
    return out->access_width <= WORD;
}

static bool read_product(const UbA64Text *text, UbOperation *operation) {
    enum { FIELD_OF_INDEX = 31 };
    const char *const *operands = text->operands.items;
    operation->kind = UB_OPERATION_MULTIPLY;
    if (ub_a64_is(text, " madd smaddl umaddl "))
        operation->addend = operand_at(text, 3);
    if (ub_a64_is(text, " mul smull umull madd smaddl umaddl "))
        return true;
    operation->right = power_of_two(operands[2]);
    return operands[2][0] == '#' &&
           (ub_a64_is(text, " lsl ") ||
            (ub_a64_is(text, " sbfiz ubfiz ") && ub_a64_number(operands[3]) >= FIELD_OF_INDEX));
}

static bool read_operation(const UbA64Text *text, UbInstruction *out, UbOperation *operation) {
    if (out->access_width)
        return read_move_to_memory(text, out, operation);
    if (ub_has_trait(out, UB_TRAIT_PC_RELATIVE)) {
        operation->left = as_address;
        return true;
    }
    if (ub_a64_is(text, " mov fmov sxtw ")) {
        operation->width =
            MIN(operation->width, text->operands.items[1][0] == 'w' ? HALF_WORD : WORD);
        return !strchr(text->operands.items[1], '.') && text->operands.items[1][0] != 'h';
    }
    if (out->vector_width)
        return false;
    if (ub_a64_is(text, " add adds sub subs cmp cmn "))
        return read_sum(text, out, operation);
    if (ub_a64_is(text, " neg negs ")) {
        *operation = (UbOperation){UB_OPERATION_SUBTRACT, operation->width, false,
                                   operation->result,     constant(0),      operation->left};
        return text->operands.count == 2;
    }
    if (ub_a64_is(text, " sdiv udiv ")) {
        *operation =
            (UbOperation){UB_OPERATION_DIVIDE, operation->width, .right = operation->right};
        return true;
    }
    if (ub_a64_is(text, " orr ")) {
        operation->kind = UB_OPERATION_SET_BITS;
        return operation->right.kind == UB_OPERAND_CONSTANT;
    }
    return read_length(text, out, operation) || read_product(text, operation);
}

void ub_a64_describe_operation(const UbA64Text *text, UbInstruction *out) {
    const char *first = text->operands.items[0];
    int width = g_str_equal(first, "sp") ? WORD
                : strchr(first, '.')     ? 0
                                         : ub_a64_letter_size(first[0]);
    UbOperation operation = {UB_OPERATION_COPY,   (uint8_t)width,      false,
                             operand_at(text, 0), operand_at(text, 1), operand_at(text, 2)};
    if (width < HALF_WORD || width > WORD || out->flow != UB_FLOW_NEXT ||
        !read_operation(text, out, &operation))
        return;
    if (operation.kind == UB_OPERATION_COMPARE || operation.result.kind == UB_OPERAND_CONSTANT)
        operation.result = (UbOperand){0};
    if (operation.kind == UB_OPERATION_COPY)
        operation.right = (UbOperand){0};
    out->operation = operation;
}
