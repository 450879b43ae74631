/* Ops at their final addresses, and the jump that hooks a program's code. */
#include <string.h>

#include "patcher/x86/build.h"

enum { NEAR_JUMP = 0xe9, TWO_BYTE_OPCODE = 0x0f, SHORT_TO_NEAR_BRANCH = 0x10, FIELD = 4 };

static bool write_distance(uint8_t *field, uint64_t end, uint64_t target) {
    int64_t distance = (int64_t)(target - end);
    int32_t narrow = (int32_t)distance;
    memcpy(field, &narrow, FIELD);
    return narrow == distance;
}

static void encode_padding(uint8_t *bytes, int size) {
    static const char *const no_operations[] = {"",
                                                "\x90",
                                                "\x66\x90",
                                                "\x0f\x1f\x00",
                                                "\x0f\x1f\x40\x00",
                                                "\x0f\x1f\x44\x00\x00",
                                                "\x66\x0f\x1f\x44\x00\x00",
                                                "\x0f\x1f\x80\x00\x00\x00\x00",
                                                "\x0f\x1f\x84\x00\x00\x00\x00\x00",
                                                "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
                                                "\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00"};
    for (int length; size > 0; bytes += length, size -= length) {
        length = MIN(size, (int)G_N_ELEMENTS(no_operations) - 1);
        memcpy(bytes, no_operations[length], (size_t)length);
    }
}

static bool encode_jump(const UbOp *op, uint64_t end, uint64_t target, uint8_t *bytes) {
    if (op->size < UB_HOOK_SIZE) {
        bytes[op->size - 1] = (uint8_t)(target - end);
        return true;
    }
    bytes[0] = op->is_conditional ? TWO_BYTE_OPCODE : NEAR_JUMP;
    if (op->is_conditional)
        bytes[1] = op->bytes[0] + SHORT_TO_NEAR_BRANCH;
    return write_distance(bytes + op->size - FIELD, end, target);
}

/* Only an immediate can follow the field; the decoder says which guess is right. */
static bool relocate(const UbOp *op, uint64_t address, uint64_t target, uint8_t *bytes) {
    for (int immediate = 0; immediate <= FIELD && immediate + FIELD < op->size; immediate++) {
        memcpy(bytes, op->bytes, (size_t)op->size);
        if (!write_distance(bytes + op->size - immediate - FIELD, address + (uint64_t)op->size,
                            target))
            return false;
        UbInstruction decoded;
        ub_target_decode(bytes, (size_t)op->size, address, &decoded);
        if (decoded.size == op->size &&
            (op->is_pc_relative ? (uint64_t)decoded.memory.displacement : decoded.target) == target)
            return true;
    }
    return false;
}

bool ub_encode_op(const UbOp *op, uint64_t address, uint64_t target, uint8_t *bytes) {
    if (op->kind == UB_OP_PADDING) {
        encode_padding(bytes, op->size);
        return true;
    }
    memcpy(bytes, op->bytes, (size_t)op->size);
    if (op->kind == UB_OP_JUMP)
        return encode_jump(op, address + (uint64_t)op->size, target, bytes);
    return !(op->is_pc_relative || op->calls_address) || relocate(op, address, target, bytes);
}

void ub_encode_hook(uint64_t address, uint64_t target, uint8_t *bytes) {
    bytes[0] = NEAR_JUMP;
    write_distance(bytes + 1, address + UB_HOOK_SIZE, target);
}

void ub_encode_padded_hook(uint64_t address, uint64_t target, unsigned padding, uint8_t *bytes) {
    enum { CODE_SEGMENT = 0x2e };
    memset(bytes, CODE_SEGMENT, padding);
    ub_encode_hook(address + padding, target, bytes + padding);
}

UbRange ub_hook_targets(uint64_t address, unsigned size, const uint8_t *bytes) {
    int64_t end = (int64_t)address + UB_HOOK_SIZE, lowest = INT32_MIN, count = INT64_C(1) << 32;
    if (size < UB_HOOK_SIZE) {
        int32_t field;
        memcpy(&field, bytes + 1, FIELD);
        count = INT64_C(1) << 8 * (size - 1);
        lowest = field & -count;
    }
    return (UbRange){(uint64_t)MAX(end + lowest, 0), (uint64_t)MAX(end + lowest + count, 0)};
}
