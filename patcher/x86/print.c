/* LLVM's printing, made acceptable to GNU as too. */
#include <string.h>

#include "patcher/append.h"
#include "patcher/recent.h"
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
        ub_append_numbered(out, "\t.fill ", (guint64)size, 10);
        ub_append(out, ", 1, 0x90\n");
        return;
    }
    /* Older versions of clang have no directive for long ones. */
    g_autofree uint8_t *bytes = g_malloc((size_t)size);
    ub_encode_op(&(UbOp){UB_OP_PADDING, .size = size}, 0, 0, bytes);
    for (int i = 0; i < size; i++) {
        ub_append(out, i == 0 ? "\t.byte " : ", ");
        ub_append_numbered(out, bytes[i] ? "0x" : "", bytes[i], 16);
    }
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

enum { INTEL = 1, TARGET = 2, DISPLACEMENT = 4, IMMEDIATE = 8 };

/* An instruction's text, with UB_MC_PLACEHOLDER for each symbolic operand. */
typedef struct {
    uint8_t bytes[UB_LONGEST_INSTRUCTION];
    uint8_t wanted, placed; /* of the enum above; the operands for which it has a place */
    uint8_t length;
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

static void print_pattern(Pattern *pattern, int size) {
    UbInstruction encoded = {.bytes = pattern->bytes, .size = (uint8_t)size};
    UbMcInst inst = ub_x86_inst(&encoded);
    int memory = ub_x86_opcode(&inst)->memory;
    pattern->placed = pattern->wanted & (TARGET | (memory >= 0 ? DISPLACEMENT : 0) |
                                         (ends_in_immediate(&inst) ? IMMEDIATE : 0));
    unsigned operands =
        (pattern->placed & TARGET ? 1 : 0) |
        (pattern->placed & DISPLACEMENT ? 1U << (memory + UB_X86_DISPLACEMENT) : 0) |
        (pattern->placed & IMMEDIATE ? 1U << inst.count >> 1 : 0);
    ub_mc_print(ub_x86_mc(), &inst, pattern->wanted & INTEL, operands, pattern->text);
    tidy_blanks(pattern->text);
    if ((pattern->wanted & INTEL) && memory >= 0 &&
        ub_x86_register(inst.operands[memory + UB_X86_INDEX])->width >= 16)
        drop_operand_size(pattern->text);
    char *offset = pattern->placed & TARGET ? strstr(pattern->text, "offset ") : NULL;
    if (offset)
        erase(offset, offset + strlen("offset "));
    pattern->length = (uint8_t)strlen(pattern->text);
}

/* Valid until the next call. */
static const Pattern *find_pattern(const UbOp *op, uint8_t wanted) {
    enum { ENTRY_BITS = 12 };
    static _Thread_local Pattern *recent;
    if (!recent)
        recent = ub_new_thread_table(sizeof(Pattern) << ENTRY_BITS);
    uint64_t head, tail;
    memcpy(&head, op->bytes, sizeof head);
    memcpy(&tail, op->bytes + sizeof op->bytes - sizeof tail, sizeof tail);
    uint64_t hash = ub_add_to_hash(ub_add_to_hash(wanted, tail), head);
    Pattern *pattern = &recent[ub_entry_of_hash(hash, ENTRY_BITS)];
    if (!pattern->length || pattern->wanted != wanted ||
        memcmp(pattern->bytes, op->bytes, sizeof op->bytes) != 0) {
        pattern->wanted = wanted;
        memcpy(pattern->bytes, op->bytes, sizeof op->bytes);
        print_pattern(pattern, op->size);
    }
    return pattern;
}

void ub_x86_append_op_text(GString *out, const UbOp *op, UbSyntax syntax,
                           const UbSymbolicOperands *symbolic) {
    bool is_intel = syntax == UB_SYNTAX_INTEL;
    const Pattern *pattern =
        find_pattern(op, (is_intel ? INTEL : 0) | (symbolic->target ? TARGET : 0) |
                             (symbolic->displacement ? DISPLACEMENT : 0) |
                             (symbolic->immediate ? IMMEDIATE : 0));
    const char *immediate = pattern->placed & IMMEDIATE ? symbolic->immediate : NULL;
    const char *displacement = pattern->placed & DISPLACEMENT ? symbolic->displacement : NULL;
    const char *in_order[] = {symbolic->target, is_intel ? displacement : immediate,
                              is_intel ? immediate : displacement};
    const char *rest = pattern->text;
    for (size_t i = 0; pattern->placed && i < G_N_ELEMENTS(in_order); i++) {
        const char *place = in_order[i] ? strstr(rest, UB_MC_PLACEHOLDER) : NULL;
        if (!place)
            continue;
        ub_append_bytes(out, rest, (size_t)(place - rest));
        ub_append(out, in_order[i]);
        rest = place + strlen(UB_MC_PLACEHOLDER);
    }
    ub_append_bytes(out, rest, (size_t)(pattern->text + pattern->length - rest));
}
