/* LLVM's printing, made acceptable to GNU as too. */
#include <inttypes.h>
#include <string.h>

#include "patcher/aarch64/aarch64.h"
#include "ubound/backports.h"

const UbTextConventions ub_a64_text = {
    .typical_line = "(?i:\\.arch\\s+armv[89].*\\n(?!\\s*\\.(?:eabi|fpu))|[a-z][a-z0-9]*\\s+(?:[xw]("
                    "?:\\d+|zr)\\s*,\\s*(?:[#[]|[xw]\\d|sp)|[bhsdq]\\d+\\s*,\\s*\\[(?:x|sp)|\\{?"
                    "\\s*[vz]\\d+\\.\\d*[bhsd]\\b))",
    .comment = "//",
    .gnu_option = "-march=all",
    .clang_option = "-march=armv9.3-a+aes+sha3+sm4+fp16fml+memtag+rng+f32mm+f64mm+sve2-aes+sve2-"
                    "sha3+sve2-sm4+sve2-bitperm+sme",
    .syntax_directives = {"", ""},
    .call_suffix = "",
    .modifier_leads = true,
    /* OSACA's: mov x1, #111 or #222, and then four bytes */
    .start_marker = {0xe1, 0x0d, 0x80, 0xd2, 213, 3, 32, 31},
    .end_marker = {0xc1, 0x1b, 0x80, 0xd2, 213, 3, 32, 31},
};

void ub_a64_append_padding(GString *out, int size, G_GNUC_UNUSED bool is_executed) {
    g_string_append_printf(out, "\t.rept %d; nop; .endr\n", size / UB_A64_SIZE);
}

bool ub_a64_field_is_immediate(G_GNUC_UNUSED const UbInstruction *instruction,
                               G_GNUC_UNUSED int offset) {
    return false;
}

/* A target is the last operand, and any other symbol stands for the first number. */
static void append_with_symbol(GString *out, const uint8_t *bytes, const char *symbol,
                               bool is_target) {
    UbMcInst inst;
    char printed[UB_MC_MAX_TEXT];
    if (!ub_mc_decode(ub_a64_mc(), bytes, UB_A64_SIZE, &inst)) {
        g_string_append_printf(out, ".inst\t0x%02x%02x%02x%02x", bytes[3], bytes[2], bytes[1],
                               bytes[0]);
        return;
    }
    const char *name = ub_mc_opcode_name(ub_a64_mc(), inst.opcode);
    bool is_literal = g_str_has_suffix(name, "l");
    int operand = is_target || is_literal || g_str_has_prefix(name, "PRF")
                      ? inst.count - 1
                      : __builtin_ctz(~(unsigned)inst.is_register);
    ub_mc_print(ub_a64_mc(), &inst, false, symbol ? 1U << operand : 0, printed);
    /* The modifier says which part of a value is moved, and GNU as takes no shift beside it. */
    if (symbol && g_str_has_prefix(name, "MOV") && strstr(printed, ", lsl"))
        *strstr(printed, ", lsl") = '\0';
    const char *place = strstr(printed, UB_MC_PLACEHOLDER);
    g_string_append_len(out, printed, place ? place - printed : -1);
    if (place)
        g_string_append(g_string_append(out, symbol), place + strlen(UB_MC_PLACEHOLDER));
}

/* The bit that turns a branch into its opposite lies in its condition, or else in its opcode. */
static void append_long_branch(GString *out, const UbOp *op, const char *target) {
    enum { LAST = UB_A64_SIZE - 1, WITH_CONDITION = 0x54 };
    uint8_t opposite[UB_A64_SIZE];
    memcpy(opposite, op->bytes, sizeof opposite);
    opposite[opposite[LAST] == WITH_CONDITION ? 0 : LAST] ^= 1;
    append_with_symbol(out, opposite, ".+8", true);
    g_string_append_printf(out, "; b\t%s", target);
}

void ub_a64_append_op_text(GString *out, const UbOp *op, G_GNUC_UNUSED UbSyntax syntax,
                           const UbSymbolicOperands *symbolic) {
    enum { ADD_IMMEDIATE = 0x91 };
    bool is_rest_of_page = op->is_pc_relative && op->bytes[UB_A64_SIZE - 1] == ADD_IMMEDIATE;
    g_autofree char *in_page =
        is_rest_of_page ? g_strconcat(":lo12:", symbolic->displacement, NULL) : NULL;
    if (op->size > UB_A64_SIZE)
        append_long_branch(out, op, symbolic->target);
    else if (symbolic->target)
        append_with_symbol(out, op->bytes, symbolic->target, true);
    else
        append_with_symbol(out, op->bytes, in_page ? in_page : symbolic->displacement, false);
}

char *ub_a64_instruction_text(const UbInstruction *instruction) {
    if (instruction->size > 0 && instruction->size < UB_A64_SIZE)
        return g_strdup_printf(".byte 0x%02x", instruction->bytes[0]);
    bool has_address = instruction->target || ub_has_trait(instruction, UB_TRAIT_PC_RELATIVE);
    g_autofree char *address = g_strdup_printf(
        "0x%" PRIx64,
        instruction->target ? instruction->target : (uint64_t)instruction->memory.displacement);
    GString *text = g_string_new(NULL);
    append_with_symbol(text, instruction->bytes, has_address ? address : NULL, true);
    return g_strdelimit(g_string_free(text, false), "\t", ' ');
}
