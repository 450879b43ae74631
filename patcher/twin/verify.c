/* Decodes a finished twin, to prove that it writes nothing but its own frame. */
#include "patcher/twin/builder.h"

/* A register that the last instructions have pointed into the frame. */
typedef struct {
    UbRegister reg;
    int64_t offset;
} Pointer;

static bool find_offset(const UbBuilder *builder, Pointer recent, UbRegister reg, int pushed,
                        int64_t *offset) {
    *offset = reg == recent.reg ? recent.offset : -pushed;
    for (int i = 0; reg != recent.reg && i < builder->held_count; i++)
        if (builder->held[i].reg == reg && builder->held[i].origin == UB_NONE) {
            *offset = builder->held[i].address;
            return true;
        }
    return reg != UB_NO_REGISTER && (reg == recent.reg || reg == ub_target->stack_pointer);
}

static Pointer follow(const UbBuilder *builder, Pointer recent, const UbInstruction *decoded,
                      int pushed) {
    const UbOperation *operation = &decoded->operation;
    int64_t offset = 0;
    if (operation->kind == UB_OPERATION_ADD && operation->right.kind == UB_OPERAND_CONSTANT &&
        operation->left.kind == UB_OPERAND_REGISTER &&
        operation->result.reg != ub_target->stack_pointer &&
        find_offset(builder, recent, operation->left.reg, pushed, &offset))
        return (Pointer){operation->result.reg, offset + operation->right.constant};
    return (Pointer){UB_NO_REGISTER, 0};
}

static bool stays_in_frame(const UbBuilder *builder, Pointer recent, const UbInstruction *store,
                           int pushed) {
    const UbAddress *memory = &store->memory;
    UbRegister harmless_index =
        ub_has_trait(store, UB_TRAIT_GATHERS) ? builder->helpers[UB_HELPER_ZEROS] : UB_NO_REGISTER;
    int64_t offset = 0;
    if (!find_offset(builder, recent, memory->base, pushed, &offset))
        return false;
    offset += memory->displacement;
    return (memory->index == harmless_index || memory->scale == 0) &&
           memory->segment == UB_NO_REGISTER && offset >= (pushed ? 0 : -ub_target->red_zone) &&
           offset + store->access_width <= builder->frame.size;
}

bool ub_verify_stores(const UbBuilder *builder, GError **error) {
    const UbCode *code = builder->code;
    Pointer recent = {UB_NO_REGISTER, 0};
    for (int i = 0; i < ub_code_length(code); i++) {
        const UbOp *op = ub_code_op(code, i);
        if (op->kind != UB_OP_INSTRUCTION)
            continue;
        UbInstruction decoded;
        ub_target_decode(op->bytes, (size_t)op->size, 0, &decoded);
        bool has_counter = decoded.memory.segment != UB_NO_REGISTER &&
                           decoded.memory.segment == ub_target->counter_base;
        bool is_stray = builder->nest->mode != UB_MODE_REPLACE && !has_counter &&
                        !decoded.stack_change && !op->may_leave_frame &&
                        ub_has_trait(&decoded, UB_TRAIT_STORES) &&
                        !stays_in_frame(builder, recent, &decoded, op->pushed);
        if (decoded.size != op->size || decoded.hazard == UB_HAZARD_UNDECODED || is_stray) {
            g_autofree char *text = ub_target->instruction_text(&decoded);
            return ub_fail(error, UB_ERROR_REFUSED,
                           "its twin failed ubound's own check, which is a bug (%s)", text);
        }
        recent = follow(builder, recent, &decoded, op->pushed);
    }
    return true;
}
