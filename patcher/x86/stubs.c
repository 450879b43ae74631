/* The moves, frames and jumps that surround copied code. */
#include <string.h>

#include "patcher/x86/build.h"

#define RSP REG(UB_X86_RSP, 8)

enum { WORD = 8, FIRST_EVEX_ONLY = UB_X86_XMM0 + 16 };

static void join(char name[32], const char *prefix, const char *stem, const char *letters,
                 const char *form) {
    const char *const parts[] = {prefix, stem, letters, form};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        for (const char *at = parts[i]; *at;)
            *name++ = *at++;
    *name = '\0';
}

/* The name of a vector opcode: a V before it, and its width's letters after it. */
static void name_vector_opcode(const UbCode *code, const char *stem, UbRegister reg, int width,
                               const char *form, char name[32]) {
    bool is_evex = reg >= FIRST_EVEX_ONLY;
    const char *letters = width == 64   ? "Z"
                          : width == 32 ? (is_evex ? "Z256" : "Y")
                                        : (is_evex ? "Z128" : "");
    join(name, code->clears_upper || *letters ? "V" : "", stem, letters, form);
}

static void name_move(const UbCode *code, UbRegister reg, int width, bool loads, char name[32]) {
    static const char *const bits[] = {[1] = "8", [2] = "16", [4] = "32", [8] = "64"};
    bool is_vector = ub_register_bit(reg) & ub_x86_64.vectors;
    const char *form = loads ? "rm" : "mr";
    if (is_vector && width <= WORD)
        join(name, code->clears_upper ? "V" : "", width == WORD ? "MOVSD" : "MOVSS",
             reg >= FIRST_EVEX_ONLY ? "Z" : "", form);
    else if (is_vector)
        name_vector_opcode(code, "MOVUPS", reg, width, form, name);
    else if (ub_register_bit(reg) & ub_x86_64.masks)
        join(name, "K", "MOV", "Q", loads ? "km" : "mk");
    else
        join(name, "", "MOV", bits[width], form);
}

/* A move of one element still names a whole vector register. */
static int named_width(UbRegister reg, int width) {
    return ub_register_bit(reg) & ub_x86_64.vectors ? MAX(width, 16) : width;
}

void ub_x86_emit_load(UbCode *code, UbRegister reg, int width, UbPlace from) {
    char name[32];
    name_move(code, reg, width, true, name);
    EMIT(code, name, REG(reg, named_width(reg, width)), MEM(from));
}

void ub_x86_emit_store(UbCode *code, UbPlace to, UbRegister reg, int width) {
    char name[32];
    name_move(code, reg, width, false, name);
    EMIT(code, name, MEM(to), REG(reg, named_width(reg, width)));
}

void ub_x86_emit_constant(UbCode *code, UbRegister reg, uint64_t value) {
    EMIT(code, "MOV64ri", REG(reg, WORD), IMM(value));
}

void ub_x86_emit_broadcast(UbCode *code, UbRegister vector, int width, UbPlace eight_bytes) {
    char name[32];
    name_vector_opcode(code, width == 16 ? "MOVDDUP" : "BROADCASTSD", vector, width, "rm", name);
    EMIT(code, name, REG(vector, width), MEM(eight_bytes));
}

void ub_x86_emit_zero_vector(UbCode *code, UbRegister vector) {
    EMIT(code, "VPXORrr", REG(vector, 16), REG(vector, 16), REG(vector, 16));
}

void ub_x86_emit_copy_vector(UbCode *code, UbRegister to, UbRegister from, int width) {
    char name[32];
    name_vector_opcode(code, "MOVAPS", MAX(to, from), width, "rr", name);
    EMIT(code, name, REG(to, width), REG(from, width));
}

void ub_x86_emit_reset(UbCode *code, UbRegister reg) {
    if (ub_register_bit(reg) & ub_x86_64.general) {
        EMIT(code, "MOV32ri", REG(reg, 4), IMM(1));
        return;
    }
    char name[32];
    name_vector_opcode(code, reg >= FIRST_EVEX_ONLY ? "PXORD" : "XORPS", reg, 16, "rr", name);
    EMIT(code, name, REG(reg, 16), REG(reg, 16), REG(reg, 16));
}

void ub_x86_emit_prefetch(UbCode *code, UbPlace place, bool to_store) {
    EMIT(code, to_store ? "PREFETCHW" : "PREFETCHT0", MEM(place));
}

void ub_emit_increment(UbCode *code, UbRegister reg) {
    EMIT(code, "LEA64r", REG(reg, WORD), MEM(ub_place_at(reg, 1)));
}

void ub_x86_emit_offset(UbCode *code, UbRegister to, UbRegister from, int32_t offset, int width) {
    EMIT(code, width == WORD ? "LEA64r" : "LEA64_32r", REG(to, width),
         MEM(ub_place_at(from, offset)));
}

void ub_emit_add_multiple(UbCode *code, UbRegister sum, UbRegister term, int32_t factor,
                          UbRegister scratch, int width) {
    EMIT(code, "IMUL64rri32", REG(scratch, WORD), REG(term, WORD), IMM(factor));
    EMIT(code, width == WORD ? "ADD64rr" : "ADD32rr", REG(sum, width), REG(sum, width),
         REG(scratch, width));
}

void ub_emit_add(UbCode *code, UbPlace sum, UbRegister reg) {
    EMIT(code, "ADD64mr", MEM(sum), REG(reg, WORD));
}

void ub_emit_add_constant(UbCode *code, UbPlace sum, int32_t value) {
    EMIT(code, value == (int8_t)value ? "ADD64mi8" : "ADD64mi32", MEM(sum), IMM(value));
}

void ub_emit_subtract(UbCode *code, UbPlace difference, UbRegister reg) {
    EMIT(code, "SUB64mr", MEM(difference), REG(reg, WORD));
}

void ub_emit_compare(UbCode *code, UbRegister left, UbRegister right, int width) {
    EMIT(code, width == WORD ? "CMP64rr" : "CMP32rr", REG(left, width), REG(right, width));
}

static void lower_stack(UbCode *code, int bytes) {
    if (bytes > 0)
        EMIT(code, "LEA64r", RSP, MEM(ub_place_in_frame(-bytes)));
}

static void align_and_link(UbCode *code, const UbFrame *frame, UbRegister old_stack_pointer) {
    EMIT(code, "AND64ri8", RSP, RSP, IMM(-ub_x86_64.line_size));
    ub_x86_emit_store(code, ub_place_in_frame(frame->link), old_stack_pointer, WORD);
}

void ub_x86_emit_open_frame(UbCode *code, const UbFrame *frame, UbRegister scratch) {
    if (scratch != UB_NO_REGISTER && !frame->keeps_flags) {
        EMIT(code, "MOV64rr", REG(scratch, WORD), RSP);
        lower_stack(code, ub_x86_64.red_zone + frame->size);
        align_and_link(code, frame, scratch);
        return;
    }
    int pushed = ub_x86_64.red_zone + WORD;
    lower_stack(code, ub_x86_64.red_zone);
    EMIT(code, "PUSH64r", REG(UB_X86_RAX, WORD));
    EMIT(code, "LEA64r", REG(UB_X86_RAX, WORD), MEM(ub_place_in_frame(pushed)));
    if (frame->keeps_flags)
        EMIT(code, "PUSHF64", NO_OPERANDS);
    lower_stack(code, frame->size);
    align_and_link(code, frame, UB_X86_RAX);
    if (frame->keeps_flags) {
        ub_x86_emit_load(code, UB_X86_RAX, WORD, ub_place_at(UB_X86_RAX, -pushed - WORD));
        ub_x86_emit_store(code, ub_place_in_frame(frame->flags), UB_X86_RAX, WORD);
        ub_x86_emit_load(code, UB_X86_RAX, WORD, ub_place_in_frame(frame->link));
    }
    ub_x86_emit_load(code, UB_X86_RAX, WORD, ub_place_at(UB_X86_RAX, -pushed));
}

void ub_x86_emit_close_frame(UbCode *code, const UbFrame *frame, G_GNUC_UNUSED UbRegister scratch) {
    ub_x86_emit_load(code, UB_X86_RSP, WORD, ub_place_in_frame(frame->link));
}

void ub_x86_emit_restore_flags(UbCode *code, const UbFrame *frame) {
    EMIT(code, "PUSH64rmm", MEM(ub_place_in_frame(frame->flags)));
    EMIT(code, "POPF64", NO_OPERANDS);
}

/* The layout of fxsave's area. Without x87 the saved MXCSR stands alone. */
enum { FXSAVE_SIZE = 512, FXSAVE_MXCSR = 24 };
enum { MXCSR_MASKS = 0x1f80, MXCSR_FLUSH = 0x8040, X87_MASKS = 0x3f };

int ub_x86_float_state_size(const UbFloatState *state) {
    return (state->has_stack ? FXSAVE_SIZE : WORD) + WORD;
}

static void load_control_word(UbCode *code, const UbFloatState *state, const char *opcode,
                              int saved_at, int bits, UbRegister scratch) {
    UbPlace changed = ub_place_in_frame(state->place + ub_x86_float_state_size(state) - WORD);
    ub_x86_emit_load(code, scratch, 4, ub_place_in_frame(state->place + saved_at));
    EMIT(code, "OR32ri", REG(scratch, 4), REG(scratch, 4), IMM(bits));
    ub_x86_emit_store(code, changed, scratch, 4);
    EMIT(code, opcode, MEM(changed));
}

void ub_x86_emit_quiet_float(UbCode *code, const UbFloatState *state, UbRegister scratch) {
    const char *save = code->clears_upper ? "VSTMXCSR" : "STMXCSR";
    EMIT(code, state->has_stack ? "FXSAVE64" : save, MEM(ub_place_in_frame(state->place)));
    load_control_word(code, state, code->clears_upper ? "VLDMXCSR" : "LDMXCSR",
                      state->has_stack ? FXSAVE_MXCSR : 0,
                      MXCSR_MASKS | (state->flushes_denormals ? MXCSR_FLUSH : 0), scratch);
    if (state->has_stack)
        load_control_word(code, state, "FLDCW16m", 0, X87_MASKS, scratch);
}

void ub_x86_emit_restore_float(UbCode *code, const UbFloatState *state) {
    const char *restore = code->clears_upper ? "VLDMXCSR" : "LDMXCSR";
    EMIT(code, state->has_stack ? "FXRSTOR64" : restore, MEM(ub_place_in_frame(state->place)));
}

void ub_x86_emit_barrier(UbCode *code) {
    EMIT(code, "LFENCE", NO_OPERANDS);
}

UbRegister ub_x86_emit_errno_address(UbCode *code) {
    EMIT(code, "CALL64pcrel32", IMM(0))->callee = "__errno_location";
    return UB_X86_RAX;
}

enum { SHORT_JUMP = 2, NEAR_JUMP = 5, NEAR_BRANCH = 6 };

static UbOp *add_jump(UbCode *code, const UbMcInst *short_form, int label) {
    UbOp *op = ub_x86_emit(code, short_form, NULL);
    op->kind = UB_OP_JUMP;
    op->label = label;
    return op;
}

void ub_x86_emit_jump(UbCode *code, int label) {
    add_jump(code, &(UbMcInst){.opcode = (uint16_t)ub_x86_find_opcode("JMP_1"), .count = 1}, label);
}

void ub_emit_jump_through(UbCode *code, UbPlace pointer) {
    EMIT(code, "JMP64m", MEM(pointer));
}

enum { ON_OVERFLOW = 0, ON_BORROW = 2, ON_EQUAL = 4, ON_UNEQUAL = 5, UNLESS_ABOVE, ON_ABOVE };

void ub_x86_emit_branch_on(UbCode *code, int condition, int label) {
    UbMcInst branch = {(uint16_t)ub_x86_find_opcode("JCC_1"), .count = 2,
                       .operands = {0, condition}};
    add_jump(code, &branch, label)->is_conditional = true;
}

void ub_x86_emit_idle_branch(UbCode *code, int label) {
    ub_x86_emit_branch_on(code, ON_OVERFLOW, label);
}

void ub_emit_branch_on_equality(UbCode *code, bool if_equal, int label) {
    ub_x86_emit_branch_on(code, if_equal ? ON_EQUAL : ON_UNEQUAL, label);
}

void ub_emit_branch_if_near(UbCode *code, UbRegister reg, UbRegister limit, int32_t distance,
                            int width, int label) {
    bool is_wide = width == WORD;
    EMIT(code, is_wide ? "SUB64rr" : "SUB32rr", REG(reg, width), REG(reg, width),
         REG(limit, width));
    if (distance > 0)
        EMIT(code, is_wide ? "NEG64r" : "NEG32r", REG(reg, width), REG(reg, width));
    EMIT(code, is_wide ? "CMP64ri32" : "CMP32ri", REG(reg, width), IMM(ABS(distance)));
    ub_x86_emit_branch_on(code, UNLESS_ABOVE, label);
}

void ub_emit_count_down(UbCode *code, UbRegister reg, UbPlace place, int label) {
    if (reg == UB_NO_REGISTER)
        EMIT(code, "SUB64mi8", MEM(place), IMM(1));
    else
        EMIT(code, "SUB64ri8", REG(reg, WORD), REG(reg, WORD), IMM(1));
    ub_x86_emit_branch_on(code, ON_BORROW, label);
}

void ub_emit_quiet_count_down(UbCode *code, UbPlace place, UbPlace scratch, UbPlace stop_pointer) {
    int stop = ub_code_new_label(code), go_on = ub_code_new_label(code);
    ub_x86_emit_store(code, scratch, UB_X86_RCX, WORD);
    ub_x86_emit_load(code, UB_X86_RCX, WORD, place);
    add_jump(code, &(UbMcInst){.opcode = (uint16_t)ub_x86_find_opcode("JRCXZ"), .count = 1}, stop)
        ->is_conditional = true;
    EMIT(code, "LEA64r", REG(UB_X86_RCX, WORD), MEM(ub_place_at(UB_X86_RCX, -1)));
    ub_x86_emit_store(code, place, UB_X86_RCX, WORD);
    ub_x86_emit_jump(code, go_on);
    ub_code_place_label(code, stop);
    ub_x86_emit_load(code, UB_X86_RCX, WORD, scratch);
    ub_emit_jump_through(code, stop_pointer);
    ub_code_place_label(code, go_on);
    ub_x86_emit_load(code, UB_X86_RCX, WORD, scratch);
}

void ub_emit_branch_unless_within(UbCode *code, UbRegister reg, UbPlace ends, int label) {
    EMIT(code, "CMP64rm", REG(reg, WORD), MEM(ends));
    ub_x86_emit_branch_on(code, ON_BORROW, label);
    ends.address.displacement += WORD;
    EMIT(code, "CMP64rm", REG(reg, WORD), MEM(ends));
    ub_x86_emit_branch_on(code, ON_ABOVE, label);
}

void ub_x86_emit_branch(UbCode *code, const UbInstruction *branch, int label) {
    if (branch->flow == UB_FLOW_JUMP) {
        ub_x86_emit_jump(code, label);
        return;
    }
    UbMcInst inst = ub_x86_inst(branch);
    if (!ub_has_trait(branch, UB_TRAIT_SHORT_REACH))
        inst.opcode = (uint16_t)ub_x86_find_opcode("JCC_1");
    add_jump(code, &inst, label)->is_conditional = true;
}

int ub_x86_jump_size(const UbOp *jump, int64_t distance) {
    enum { FIRST_SHORT_BRANCH = 0x70, ADDRESS_SIZE_PREFIX = 0x67 };
    if (jump->is_call)
        return NEAR_JUMP;
    int short_size = SHORT_JUMP + (jump->bytes[0] == ADDRESS_SIZE_PREFIX);
    if (distance - short_size >= INT8_MIN && distance - short_size <= INT8_MAX)
        return short_size;
    if (!jump->is_conditional)
        return NEAR_JUMP;
    return (jump->bytes[0] & 0xf0) == FIRST_SHORT_BRANCH ? NEAR_BRANCH : 0;
}
