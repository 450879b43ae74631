/* LLVM's printing, made acceptable to GNU as too. */
#include <string.h>

#include "patcher/text/syntax.h"
#include "patcher/x86/x86.h"

const char ub_return_address_column[] = "16";
const char ub_padding_byte[] = "0x90";

static bool ends_in_immediate(const UbMcInst *inst) {
    const UbX86Opcode *opcode = ub_x86_opcode(inst);
    int last = inst->count - 1;
    return last >= 0 && !(inst->is_register >> last & 1) &&
           !(opcode->habits & UB_X86_HAS_CONDITION);
}

bool ub_field_is_immediate(const UbInstruction *instruction, int offset) {
    UbMcInst inst = ub_x86_inst(instruction);
    return ends_in_immediate(&inst) &&
           (ub_x86_opcode(&inst)->memory < 0 || offset + 4 == instruction->size);
}

/* LLVM sizes a gather's operand as the vector and GNU as as one element; both take no size. */
static void drop_operand_size(GString *text) {
    const char *keyword_end = strstr(text->str, " ptr ");
    const char *start = keyword_end;
    while (start && g_ascii_isalpha(start[-1]))
        start--;
    if (start)
        g_string_erase(text, start - text->str, keyword_end + strlen(" ptr ") - start);
}

/* Prefixes and the mnemonic are parted by a blank, and a tab comes before the operands. */
static void tidy_blanks(GString *text) {
    g_strdelimit(text->str, "\n", '\t');
    while (g_string_replace(text, "\t\t", " ", 0) + g_string_replace(text, " \t", " ", 0))
        ;
    const char *comment = strchr(text->str, '#');
    if (comment)
        g_string_truncate(text, (gsize)(comment - text->str));
}

static void fill_placeholder(GString *text, const char *expression, bool is_last) {
    const char *at =
        is_last ? g_strrstr(text->str, UB_MC_PLACEHOLDER) : strstr(text->str, UB_MC_PLACEHOLDER);
    gssize position = at - text->str;
    g_string_erase(text, position, strlen(UB_MC_PLACEHOLDER));
    g_string_insert(text, position, expression);
}

void ub_append_op_text(GString *out, const UbOp *op, UbSyntax syntax,
                       const UbSymbolicOperands *symbolic) {
    UbInstruction encoded = {.bytes = op->bytes, .size = UB_LONGEST_INSTRUCTION};
    UbMcInst inst = ub_x86_inst(&encoded);
    int memory = ub_x86_opcode(&inst)->memory;
    bool is_intel = syntax == UB_SYNTAX_INTEL;
    bool has_displacement = symbolic->displacement && memory >= 0;
    bool has_immediate = symbolic->immediate && ends_in_immediate(&inst);
    unsigned operands = (symbolic->target ? 1 : 0) |
                        (has_displacement ? 1U << (memory + UB_X86_DISPLACEMENT) : 0) |
                        (has_immediate ? 1U << (inst.count - 1) : 0);
    char printed[UB_MC_MAX_TEXT];
    ub_mc_print(ub_x86_mc(), &inst, is_intel, operands, printed);
    g_autoptr(GString) text = g_string_new(printed);
    tidy_blanks(text);
    if (is_intel && memory >= 0 &&
        ub_x86_register(inst.operands[memory + UB_X86_INDEX])->width >= 16)
        drop_operand_size(text);
    if (symbolic->target) {
        g_string_replace(text, "offset ", "", 1);
        fill_placeholder(text, symbolic->target, false);
    }
    if (has_immediate)
        fill_placeholder(text, symbolic->immediate, is_intel);
    if (has_displacement)
        fill_placeholder(text, symbolic->displacement, false);
    g_string_append(out, text->str);
}
