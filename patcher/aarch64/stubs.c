/* The moves, frames and jumps that surround copied code. */
#include <string.h>

#include "patcher/aarch64/aarch64.h"

enum { WORD = 8, PUSHED = 16 };

static void emit_move(UbCode *code, const char *verb, UbRegister reg, int width, UbPlace place) {
    UbA64Access access = {.busy = ub_register_bit(reg)};
    const char *size = reg >= UB_A64_V0 || width > 2 ? "" : width == 1 ? "b" : "h";
    g_snprintf(access.head, sizeof access.head, "%s%s %s, ", verb, size,
               ub_a64_name(reg, width).letters);
    ub_a64_emit_access(code, &access, place);
}

void ub_a64_emit_load(UbCode *code, UbRegister reg, int width, UbPlace from) {
    emit_move(code, "ldr", reg, width, from);
}

void ub_a64_emit_store(UbCode *code, UbPlace to, UbRegister reg, int width) {
    emit_move(code, "str", reg, width, to);
}

void ub_a64_emit_constant(UbCode *code, UbRegister reg, uint64_t value) {
    enum { PART = 16, BITS = 64 };
    for (int shift = 0; shift < BITS; shift += PART)
        ub_a64_emit(code, "mov%c %s, #%u, lsl #%d", shift ? 'k' : 'z', X(reg),
                    (uint16_t)(value >> shift), shift);
}

void ub_a64_emit_broadcast(UbCode *code, UbRegister vector, int width, UbPlace eight_bytes) {
    int number = vector - UB_A64_V0;
    ub_a64_emit_load(code, vector, WORD, eight_bytes);
    ub_a64_emit(code, width > UB_A64_GRANULE ? "dup z%d.d, z%d.d[0]" : "dup v%d.2d, v%d.d[0]",
                number, number);
}

/* A write to a NEON register clears the rest of its scalable one. */
void ub_a64_emit_zero_vector(UbCode *code, UbRegister vector) {
    ub_a64_emit(code, "movi v%d.2d, #0", vector - UB_A64_V0);
}

void ub_a64_emit_copy_vector(UbCode *code, UbRegister to, UbRegister from, int width) {
    ub_a64_emit(code, width > UB_A64_GRANULE ? "mov z%d.d, z%d.d" : "mov v%d.16b, v%d.16b",
                to - UB_A64_V0, from - UB_A64_V0);
}

void ub_a64_emit_reset(UbCode *code, UbRegister reg) {
    if (reg < UB_A64_V0)
        ub_a64_emit(code, "mov %s, #1", X(reg));
    else
        ub_a64_emit_zero_vector(code, reg);
}

void ub_a64_emit_prefetch(UbCode *code, UbPlace place, bool to_store) {
    static const UbA64Access hints[] = {{"prfm pldl1keep, "}, {"prfm pstl1keep, "}};
    ub_a64_emit_access(code, &hints[to_store], place);
}

void ub_a64_emit_barrier(UbCode *code) {
    ub_a64_emit(code, "dsb nshld");
    ub_a64_emit(code, "isb");
}

static void emit_read_of_state(UbCode *code, const char *state, UbRegister scratch, int place) {
    ub_a64_emit(code, "mrs %s, %s", X(scratch), state);
    ub_a64_emit_store(code, ub_place_in_frame(place), scratch, WORD);
}

static void emit_write_of_state(UbCode *code, const char *state, UbRegister scratch, int place) {
    ub_a64_emit_load(code, scratch, WORD, ub_place_in_frame(place));
    ub_a64_emit(code, "msr %s, %s", state, X(scratch));
}

/* There is no red zone, so the stack pointer never stands above what is still needed. A scratch
 * register is kept in the 16 bytes between the two frames. */
void ub_a64_emit_open_frame(UbCode *code, const UbFrame *frame, UbRegister scratch) {
    bool pushes = scratch == UB_NO_REGISTER;
    UbRegister reg = pushes ? ub_a64_push_register(code, 0) : scratch;
    ub_a64_emit_offset(code, reg, UB_A64_SP, -frame->size - PUSHED, WORD);
    ub_a64_emit(code, "and sp, %s, #-%d", X(reg), ub_aarch64.line_size);
    code->pushed = 0;
    ub_a64_emit_offset(code, reg, reg, frame->size + PUSHED, WORD);
    ub_a64_emit_store(code, ub_place_in_frame(frame->link), reg, WORD);
    if (frame->keeps_flags) {
        emit_read_of_state(code, "nzcv", reg, frame->flags);
        ub_a64_emit_load(code, reg, WORD, ub_place_in_frame(frame->link));
    }
    if (pushes)
        ub_a64_emit_load(code, reg, WORD, ub_place_at(reg, -PUSHED));
}

void ub_a64_emit_close_frame(UbCode *code, const UbFrame *frame, UbRegister scratch) {
    UbPlace link = ub_place_in_frame(frame->link);
    if (scratch != UB_NO_REGISTER) {
        ub_a64_emit_load(code, scratch, WORD, link);
        ub_a64_emit(code, "mov sp, %s", X(scratch));
        return;
    }
    UbRegister reg = ub_a64_push_register(code, 0),
               other = ub_a64_push_register(code, UB_A64_BIT(reg));
    ub_a64_emit_load(code, reg, WORD, link);
    ub_a64_emit_load(code, other, WORD, ub_place_in_frame(-PUSHED));
    ub_a64_emit(code, "str %s, [%s, #-%d]!", X(other), X(reg), PUSHED)->may_leave_frame = true;
    ub_a64_pop_register(code, other);
    ub_a64_emit(code, "mov sp, %s", X(reg));
    ub_a64_pop_register(code, reg);
}

void ub_a64_emit_restore_flags(UbCode *code, const UbFrame *frame) {
    UbRegister reg = ub_a64_push_register(code, 0);
    emit_write_of_state(code, "nzcv", reg, frame->flags);
    ub_a64_pop_register(code, reg);
}

int ub_a64_float_state_size(G_GNUC_UNUSED const UbFloatState *state) {
    return 2 * WORD;
}

void ub_a64_emit_quiet_float(UbCode *code, const UbFloatState *state, UbRegister scratch) {
    /* Of FPCR: the six traps, with two reserved bits among them, and flush-to-zero. */
    enum { TRAPS = 0xff00, FLUSH = 1 << 24 };
    emit_read_of_state(code, "fpsr", scratch, state->place + WORD);
    emit_read_of_state(code, "fpcr", scratch, state->place);
    ub_a64_emit(code, "bic %s, %s, #%d", X(scratch), X(scratch), TRAPS);
    if (state->flushes_denormals)
        ub_a64_emit(code, "orr %s, %s, #%d", X(scratch), X(scratch), FLUSH);
    ub_a64_emit(code, "msr fpcr, %s", X(scratch));
}

void ub_a64_emit_restore_float(UbCode *code, const UbFloatState *state) {
    UbRegister reg = ub_a64_push_register(code, 0);
    emit_write_of_state(code, "fpcr", reg, state->place);
    emit_write_of_state(code, "fpsr", reg, state->place + WORD);
    ub_a64_pop_register(code, reg);
}

static UbOp *as_jump(UbOp *op, int label, bool is_conditional) {
    op->kind = UB_OP_JUMP;
    op->label = label;
    op->is_conditional = is_conditional;
    op->has_origin_address = false;
    return op;
}

void ub_a64_emit_jump(UbCode *code, int label) {
    as_jump(ub_a64_emit(code, "b #0"), label, false);
}

void ub_a64_emit_call(UbCode *code, int label) {
    as_jump(ub_a64_emit(code, "bl #0"), label, false)->is_call = true;
}

void ub_a64_emit_branch(UbCode *code, const UbInstruction *branch, int label) {
    ub_a64_emit_jump(code, label);
    UbOp *op = ub_code_op(code, ub_code_length(code) - 1);
    op->is_conditional = branch->flow == UB_FLOW_BRANCH;
    if (op->is_conditional)
        memcpy(op->bytes, branch->bytes, UB_A64_SIZE);
}

void ub_a64_emit_idle_branch(UbCode *code, int label) {
    as_jump(ub_a64_emit(code, "b.vs #0"), label, true);
}

void ub_a64_emit_landing(UbCode *code) {
    ub_a64_emit(code, "bti j");
}

/* Beyond its reach a branch becomes its opposite, around a jump. */
int ub_a64_jump_size(const UbOp *jump, int64_t distance) {
    UbInstruction decoded;
    ub_target_decode(jump->bytes, UB_A64_SIZE, 0, &decoded);
    return decoded.reach && ABS(distance) >= INT64_C(1) << decoded.reach ? 2 * UB_A64_SIZE
                                                                         : UB_A64_SIZE;
}
