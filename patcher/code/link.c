#include "ubound/emit.h"

bool ub_code_link(const UbCode *code, uint64_t address, uint64_t bias, uint8_t *bytes) {
    g_assert(code->tables->len == 0);
    for (int i = 0; i < ub_code_length(code); i++) {
        const UbOp *op = ub_code_op(code, i);
        uint64_t target = op->kind == UB_OP_JUMP && op->label != UB_NONE
                              ? address + (uint64_t)ub_code_label(code, op->label)->offset
                              : op->address + bias;
        if (!ub_encode_op(op, address + (uint64_t)op->offset, target, bytes + op->offset))
            return false;
    }
    return true;
}
