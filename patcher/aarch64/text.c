/* Between an instruction's bytes and the words of its text. */
#include <string.h>

#include "patcher/aarch64/aarch64.h"
#include "patcher/words.h"

/* LLVM's encoder and printers have state, so each thread has its own. */
const UbMc *ub_a64_mc(void) {
    static GPrivate of_thread = G_PRIVATE_INIT((GDestroyNotify)ub_mc_free);
    UbMc *mc = g_private_get(&of_thread);
    if (!mc)
        g_private_set(&of_thread, mc = ub_mc_new(UB_MC_AARCH64));
    return mc;
}

void ub_a64_prepare(void) {
    ub_a64_mc();
}

/* At the commas outside brackets and braces, up to a bracket that closes nothing. */
static void split(const char *text, UbA64List *list) {
    g_strlcpy(list->letters, text, sizeof list->letters);
    for (int i = 0; i <= UB_A64_MOST_OPERANDS; i++)
        list->items[i] = "";
    list->count = 0;
    for (char *at = list->letters; *at && list->count < UB_A64_MOST_OPERANDS;) {
        list->items[list->count++] = at += strspn(at, " \t");
        int depth = 0;
        for (; *at && depth >= 0 && (depth > 0 || *at != ','); at++)
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (depth < 0) {
            at[-1] = '\0';
            return;
        }
        if (*at)
            *at++ = '\0';
    }
}

bool ub_a64_read(const uint8_t *bytes, UbA64Text *text) {
    char printed[UB_MC_MAX_TEXT] = "";
    bool is_known = ub_mc_decode(ub_a64_mc(), bytes, UB_A64_SIZE, &text->inst);
    if (is_known)
        ub_mc_print(ub_a64_mc(), &text->inst, false, 0, printed);
    size_t length = strcspn(printed, " \t");
    g_strlcpy(text->mnemonic, printed, MIN(length + 1, sizeof text->mnemonic));
    split(printed + length, &text->operands);
    text->memory = UB_NONE;
    for (int i = text->operands.count; i-- > 0;)
        text->memory = text->operands.items[i][0] == '[' ? i : text->memory;
    split(text->memory == UB_NONE ? "" : text->operands.items[text->memory] + 1, &text->parts);
    return is_known;
}

bool ub_a64_is(const UbA64Text *text, const char *mnemonics) {
    return ub_lists_word(mnemonics, text->mnemonic);
}

UbRegister ub_a64_register(const char *operand) {
    enum { DECIMAL = 10 };
    static const struct {
        const char *name;
        UbRegister reg;
    } named[] = {{"sp", UB_A64_SP},
                 {"wsp", UB_A64_SP},
                 {"fp", UB_A64_FP},
                 {"lr", UB_A64_LR},
                 {"nzcv", UB_A64_FLAGS}};
    operand += strspn(operand, "{ ");
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (g_ascii_strcasecmp(operand, named[i].name) == 0)
            return named[i].reg;
    char letter = g_ascii_tolower(operand[0]);
    if (!letter || !g_ascii_isdigit(operand[1]) || !strchr("xwbhsdqvzp", letter))
        return UB_NO_REGISTER;
    int first = letter == 'x' || letter == 'w' ? 0 : letter == 'p' ? UB_A64_P0 : UB_A64_V0;
    return (UbRegister)(first + g_ascii_strtoll(operand + 1, NULL, DECIMAL));
}

int64_t ub_a64_number(const char *operand) {
    const char *sign = strchr(operand, '#');
    return sign ? (int64_t)g_ascii_strtoull(sign + 1, NULL, 0) : 0;
}

int ub_a64_letter_size(char letter) {
    static const char letters[] = "bhswdxq";
    static const int sizes[] = {1, 2, 4, 4, 8, 8, 16, 0};
    return sizes[strchrnul(letters, letter) - letters];
}

UbA64Name ub_a64_name(UbRegister reg, int width) {
    UbA64Name name = {"sp"};
    if (reg >= UB_A64_P0)
        g_snprintf(name.letters, sizeof name.letters, "p%d", reg - UB_A64_P0);
    else if (reg >= UB_A64_V0)
        g_snprintf(name.letters, sizeof name.letters, "%c%d",
                   width > UB_A64_GRANULE ? 'z' : "bhsdq"[__builtin_ctz((unsigned)width)],
                   reg - UB_A64_V0);
    else if (reg != UB_A64_SP)
        g_snprintf(name.letters, sizeof name.letters, "%c%d",
                   width > (int)sizeof(uint32_t) ? 'x' : 'w', reg);
    return name;
}

/* LLVM makes a parser for each text, and most texts come again. */
bool ub_a64_encode(const char *text, uint8_t bytes[UB_A64_SIZE]) {
    static const uint32_t no_instruction = UINT32_MAX;
    static GPrivate of_thread = G_PRIVATE_INIT((GDestroyNotify)g_hash_table_unref);
    GHashTable *known = g_private_get(&of_thread);
    if (!known)
        g_private_set(&of_thread,
                      known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
    uint32_t word = GPOINTER_TO_UINT(g_hash_table_lookup(known, text));
    if (!word) {
        UbMcInst inst;
        uint8_t encoded[UB_MC_MAX_BYTES];
        word = no_instruction;
        if (ub_mc_parse(ub_a64_mc(), text, &inst) &&
            ub_mc_encode(ub_a64_mc(), &inst, encoded) == UB_A64_SIZE)
            memcpy(&word, encoded, sizeof word);
        g_hash_table_insert(known, g_strdup(text), GUINT_TO_POINTER(word));
    }
    memcpy(bytes, &word, sizeof word);
    return word != no_instruction;
}

UbOp *ub_a64_emit(UbCode *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    UbOp *op = ub_code_add(code, UB_OP_INSTRUCTION);
    op->size = UB_A64_SIZE;
    ub_a64_encode(text, op->bytes);
    return op;
}
