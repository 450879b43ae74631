/* Decodes a finished twin, to prove that it writes nothing but its own frame. */
#include "patcher/twin/builder.h"

static bool stays_in_frame(const UbBuilder *builder, const UbInstruction *store, int pushed) {
    const UbAddress *memory = &store->memory;
    UbRegister harmless_index =
        ub_has_trait(store, UB_TRAIT_GATHERS) ? builder->helpers[UB_HELPER_ZEROS] : UB_NO_REGISTER;
    return memory->base == ub_target.stack_pointer && memory->index == harmless_index &&
           memory->segment == UB_NO_REGISTER &&
           memory->displacement >= (pushed ? pushed : -ub_target.red_zone) &&
           memory->displacement + store->access_width <= builder->frame.size + pushed;
}

bool ub_verify_stores(const UbBuilder *builder, GError **error) {
    const UbCode *code = builder->code;
    for (int i = 0; i < ub_code_length(code); i++) {
        const UbOp *op = ub_code_op(code, i);
        if (op->kind != UB_OP_INSTRUCTION)
            continue;
        UbInstruction decoded;
        ub_target_decode(op->bytes, (size_t)op->size, 0, &decoded);
        bool is_stray = builder->nest->mode != UB_MODE_REPLACE &&
                        decoded.memory.segment != ub_target.counter_base && !decoded.stack_change &&
                        !op->restores_errno && ub_has_trait(&decoded, UB_TRAIT_STORES) &&
                        !stays_in_frame(builder, &decoded, op->pushed);
        if (decoded.size != op->size || is_stray) {
            g_autofree char *text = ub_target_instruction_text(&decoded);
            return ub_fail(error, UB_ERROR_REFUSED,
                           "its twin failed ubound's own check, which is a bug (%s)", text);
        }
    }
    return true;
}
