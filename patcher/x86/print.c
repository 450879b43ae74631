/* LLVM's printing, made acceptable to GNU as too. */
#include <string.h>

#include "patcher/x86/x86.h"

const UbTextConventions ub_x86_text = {
    .typical_line = "[a-z]\\w*\\s[^#/\"\\n]*%[re][a-z0-9]{1,2}\\b|\\.intel_syntax",
    .comment = "#",
    .gnu_option = "--64",
    .clang_option = "-m64",
    .syntax_directives = {"\t.att_syntax\n", "\t.intel_syntax noprefix\n"},
    .call_suffix = "@PLT",
    .sizes_branches = true,
    .unwinding_stops = "\t.cfi_undefined 16\n",
    /* Not .cfi_restore: libgcc takes that to mean "unchanged", and then unwinds one frame for ever.
     */
    .unwinding_resumes = "\t.cfi_offset 16, -8\n",
    .start_marker = {0xbb, 111, 0, 0, 0, 100, 103, 144},
    .end_marker = {0xbb, 222, 0, 0, 0, 100, 103, 144},
};

void ub_x86_append_padding(GString *out, int size, bool is_executed) {
    if (!is_executed) {
        g_string_append_printf(out, "\t.fill %d, 1, 0x90\n", size);
        return;
    }
    /* Older versions of clang have no directive for long ones. */
    g_autofree uint8_t *bytes = g_malloc((size_t)size);
    ub_encode_op(&(UbOp){UB_OP_PADDING, .size = size}, 0, 0, bytes);
    for (int i = 0; i < size; i++)
        g_string_append_printf(out, i == 0 ? "\t.byte %#x" : ", %#x", bytes[i]);
    g_string_append(out, "\t# ubound: padding that does nothing\n");
}

static bool ends_in_immediate(const UbMcInst *inst) {
    const UbX86Opcode *opcode = ub_x86_opcode(inst);
    int last = inst->count - 1;
    return last >= 0 && !(inst->is_register >> last & 1) &&
           !(opcode->habits & UB_X86_HAS_CONDITION);
}

bool ub_x86_field_is_immediate(const UbInstruction *instruction, int offset) {
    UbMcInst inst = ub_x86_inst(instruction);
    return ends_in_immediate(&inst) &&
           (ub_x86_opcode(&inst)->memory < 0 || offset + 4 == instruction->size);
}

/* An instruction's text, with UB_MC_PLACEHOLDER for each symbolic operand. */
typedef struct {
    struct {
        uint8_t bytes[UB_LONGEST_INSTRUCTION];
        bool is_intel, has_target, has_displacement, has_immediate;
    } key;
    bool has_displacement,
        has_immediate; /* those of the key for which the instruction has a place */
    char text[UB_MC_MAX_TEXT];
} Pattern;

static void erase(char *start, const char *end) {
    memmove(start, end, strlen(end) + 1);
}

/* LLVM sizes a gather's operand as the vector and GNU as as one element; both take no size. */
static void drop_operand_size(char *text) {
    char *keyword_end = strstr(text, " ptr ");
    char *start = keyword_end;
    while (start && g_ascii_isalpha(start[-1]))
        start--;
    if (start)
        erase(start, keyword_end + strlen(" ptr "));
}

/* Prefixes and the mnemonic are parted by a blank, and a tab comes before the operands. */
static void tidy_blanks(char *text) {
    char *out = text;
    for (const char *at = text; *at && *at != '#'; at++) {
        if (*at != '\t' && *at != '\n')
            *out++ = *at;
        else if (out > text && (out[-1] == '\t' || out[-1] == ' '))
            out[-1] = ' ';
        else
            *out++ = '\t';
    }
    *out = '\0';
}

static void print_pattern(Pattern *pattern) {
    UbInstruction encoded = {.bytes = pattern->key.bytes, .size = UB_LONGEST_INSTRUCTION};
    UbMcInst inst = ub_x86_inst(&encoded);
    int memory = ub_x86_opcode(&inst)->memory;
    pattern->has_displacement = pattern->key.has_displacement && memory >= 0;
    pattern->has_immediate = pattern->key.has_immediate && ends_in_immediate(&inst);
    unsigned operands = (pattern->key.has_target ? 1 : 0) |
                        (pattern->has_displacement ? 1U << (memory + UB_X86_DISPLACEMENT) : 0) |
                        (pattern->has_immediate ? 1U << (inst.count - 1) : 0);
    ub_mc_print(ub_x86_mc(), &inst, pattern->key.is_intel, operands, pattern->text);
    tidy_blanks(pattern->text);
    if (pattern->key.is_intel && memory >= 0 &&
        ub_x86_register(inst.operands[memory + UB_X86_INDEX])->width >= 16)
        drop_operand_size(pattern->text);
    char *offset = pattern->key.has_target ? strstr(pattern->text, "offset ") : NULL;
    if (offset)
        erase(offset, offset + strlen("offset "));
}

/* Most of a file's twins are made of the same few stubs, so recent patterns are kept.
 * The result is valid until the next call. */
static const Pattern *find_pattern(const UbOp *op, UbSyntax syntax,
                                   const UbSymbolicOperands *symbolic) {
    enum { RECENT_COUNT = 509 };
    static _Thread_local Pattern recent[RECENT_COUNT];
    Pattern wanted = {.key = {.is_intel = syntax == UB_SYNTAX_INTEL,
                              .has_target = symbolic->target != NULL,
                              .has_displacement = symbolic->displacement != NULL,
                              .has_immediate = symbolic->immediate != NULL}};
    memcpy(wanted.key.bytes, op->bytes, sizeof op->bytes);
    unsigned hash = 0;
    for (size_t i = 0; i < sizeof op->bytes; i++)
        hash = hash * 31 + op->bytes[i];
    Pattern *pattern = &recent[hash % RECENT_COUNT];
    if (!pattern->text[0] || memcmp(&pattern->key, &wanted.key, sizeof wanted.key) != 0) {
        pattern->key = wanted.key;
        print_pattern(pattern);
    }
    return pattern;
}

void ub_x86_append_op_text(GString *out, const UbOp *op, UbSyntax syntax,
                           const UbSymbolicOperands *symbolic) {
    const Pattern *pattern = find_pattern(op, syntax, symbolic);
    const char *immediate = pattern->has_immediate ? symbolic->immediate : NULL;
    const char *displacement = pattern->has_displacement ? symbolic->displacement : NULL;
    bool is_intel = syntax == UB_SYNTAX_INTEL;
    const char *in_order[] = {symbolic->target, is_intel ? displacement : immediate,
                              is_intel ? immediate : displacement};
    const char *rest = pattern->text;
    for (size_t i = 0; i < G_N_ELEMENTS(in_order); i++) {
        const char *place = in_order[i] ? strstr(rest, UB_MC_PLACEHOLDER) : NULL;
        if (!place)
            continue;
        g_string_append_len(out, rest, place - rest);
        g_string_append(out, in_order[i]);
        rest = place + strlen(UB_MC_PLACEHOLDER);
    }
    g_string_append(out, rest);
}
