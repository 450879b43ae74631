/* An instruction of the program, with other operands. */
#include <string.h>

#include "patcher/aarch64/aarch64.h"
#include "ubound/backports.h"

enum { WORD = 8 };

static void emit_write_back(UbCode *code, const UbOperation *sum) {
    if (sum->right.kind == UB_OPERAND_CONSTANT)
        ub_a64_emit_offset(code, sum->result.reg, sum->result.reg, (int32_t)sum->right.constant,
                           WORD);
    else
        ub_a64_emit(code, "add %s, %s, %s", X(sum->result.reg), X(sum->result.reg),
                    X(sum->right.reg));
    ub_code_op(code, ub_code_length(code) - 1)->is_extra |=
        sum->right.kind != UB_OPERAND_CONSTANT || sum->right.constant;
}

void ub_a64_emit_unchanged(UbCode *code, const UbInstruction *instruction) {
    if (instruction->size == 0)
        emit_write_back(code, &instruction->operation);
    else
        ub_emit_copy(code, instruction);
}

/* The assembler chooses an unscaled form by itself, and a non-temporal one might evict its slot. */
static void append_plain_mnemonic(GString *out, const char *mnemonic) {
    static const char *const renames[][2] = {{"ldur", "ldr"}, {"stur", "str"}, {"prfum", "prfm"},
                                             {"dnp", "dp"},   {"tnp", "tp"},   {"nt1", "1"}};
    g_string_append(out, mnemonic);
    for (size_t i = 0; i < G_N_ELEMENTS(renames); i++)
        ub_string_replace(out, renames[i][0], renames[i][1], 1);
}

static UbA64Access access_of(const UbInstruction *instruction, UbRegister zeros) {
    UbA64Text text;
    ub_a64_read(instruction->bytes, &text);
    UbA64Access access = {.busy = instruction->reads | instruction->writes};
    g_autoptr(GString) head = g_string_new(NULL);
    append_plain_mnemonic(head, text.mnemonic);
    for (int i = 0; i < (text.memory == UB_NONE ? 1 : text.memory); i++)
        g_string_append_printf(head, " %s,", text.operands.items[i]);
    g_snprintf(access.head, sizeof access.head, "%s ", head->str);
    if (!ub_has_trait(instruction, UB_TRAIT_GATHERS) || zeros == UB_NO_REGISTER)
        return access;
    bool has_vector_base = text.parts.items[0][0] == 'z';
    const char *shape = strchr(text.parts.items[!has_vector_base], '.');
    /* A prefetch has only forms that scale the index by its element. */
    int shift = ub_has_trait(instruction, UB_TRAIT_PREFETCHES)
                    ? __builtin_ctz((unsigned)ub_a64_letter_size(text.mnemonic[strlen("prf")]))
                    : 0;
    g_autofree char *scaled = g_strdup_printf("%s #%d", shape[1] == 's' ? "uxtw" : "lsl", shift);
    const char *modifier = !has_vector_base ? text.parts.items[2] : scaled;
    g_snprintf(access.index, sizeof access.index, ", z%d%s%s%s", zeros - UB_A64_V0, shape,
               *modifier ? ", " : "", modifier);
    return access;
}

void ub_a64_emit_redirected(UbCode *code, const UbInstruction *instruction, UbPlace place,
                            UbRegister zeros) {
    UbA64Access access = access_of(instruction, zeros);
    ub_a64_emit_access(code, &access, place);
}

bool ub_a64_reaches(const UbInstruction *instruction, UbPlace place) {
    UbA64Access access = access_of(instruction, UB_A64_V0);
    /* No register may be both written back and loaded. */
    UbRegisters unused = ub_aarch64.general & ~access.busy;
    place.address.base = ub_take_register(&unused);
    return ub_a64_is_encodable(&access, place);
}

bool ub_a64_emit_with_stand_in(UbCode *code, const UbInstruction *instruction,
                               UbRegister stand_in) {
    UbPlace place = ub_place_of(instruction);
    if (instruction->access_width) {
        place.address.base = stand_in;
        ub_a64_emit_redirected(code, instruction, place, UB_NO_REGISTER);
        return true;
    }
    UbA64Text text;
    ub_a64_read(instruction->bytes, &text);
    g_autoptr(GString) line = g_string_new(text.mnemonic);
    for (int i = 0; i < text.operands.count; i++) {
        const char *operand = text.operands.items[i];
        UbA64Name other = ub_a64_name(stand_in, operand[0] == 'w' ? WORD / 2 : WORD);
        g_string_append_printf(line, "%s%s", i ? ", " : " ",
                               ub_a64_register(operand) == UB_A64_SP ? other.letters : operand);
    }
    ub_a64_emit(code, "%s", line->str);
    return true;
}

/* The one register that it loads or stores whole, or UB_NO_REGISTER. */
static UbRegister moved_register(const UbInstruction *instruction) {
    UbRegisters moved =
        (ub_has_trait(instruction, UB_TRAIT_LOADS) ? instruction->writes : instruction->reads) &
        (ub_aarch64.general | ub_aarch64.vectors);
    bool is_plain =
        !ub_has_trait(instruction, UB_TRAIT_ATOMIC | UB_TRAIT_GATHERS | UB_TRAIT_PREFETCHES) &&
        !(instruction->reads & instruction->writes);
    return is_plain && ub_count_registers(moved) == 1 ? ub_take_register(&moved) : UB_NO_REGISTER;
}

UbRegisters ub_a64_register_form_takes(const UbInstruction *instruction) {
    UbRegister moved = moved_register(instruction);
    return moved == UB_NO_REGISTER ? 0
           : moved < UB_A64_V0     ? ub_aarch64.general
                                   : ub_aarch64.vectors;
}

void ub_a64_emit_register_form(UbCode *code, const UbInstruction *instruction, UbRegister reg) {
    UbRegister moved = moved_register(instruction);
    UbRegister to = ub_has_trait(instruction, UB_TRAIT_LOADS) ? moved : reg,
               from = to == reg ? moved : reg;
    int width = MAX(instruction->access_width, WORD / 2);
    if (moved < UB_A64_V0)
        ub_a64_emit(code, "mov %s, %s", ub_a64_name(to, width).letters,
                    ub_a64_name(from, width).letters);
    else
        ub_a64_emit_copy_vector(code, to, from, instruction->vector_width);
}
