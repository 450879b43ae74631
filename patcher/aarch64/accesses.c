/* Where a load or a store goes, how wide it is, and what it writes back. */
#include <string.h>

#include "patcher/aarch64/aarch64.h"

enum { GRANULES = UB_A64_LONGEST_VECTOR / UB_A64_GRANULE, PREDICATE_GRANULE = 2, VECTORS = 32 };

static bool starts_with_any(const char *mnemonic, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(mnemonic, *prefixes))
            return true;
    return false;
}

#define STARTS(text, ...)                                                                          \
    starts_with_any((text)->mnemonic, (const char *const[]){__VA_ARGS__, NULL})

/* Each also has a form that starts with "st" and drops what it loads. */
static bool is_update(const UbA64Text *text) {
    return STARTS(text, "cas", "swp") ||
           starts_with_any(text->mnemonic + strlen("ld"),
                           (const char *const[]){"add", "clr", "eor", "set", "smax", "smin", "umax",
                                                 "umin", NULL});
}

static bool is_known(const UbA64Text *text) {
    return (is_update(text) ||
            STARTS(text, "ldr", "ldur", "ldp", "ldnp", "ldar", "ldapr", "ldapur", "ldxr", "ldaxr",
                   "ldxp", "ldaxp", "ld1", "ld2", "ld3", "ld4", "ldnt1", "str", "stur", "stp",
                   "stnp", "stlr", "stlur", "stxr", "stlxr", "stxp", "stlxp", "st1", "st2", "st3",
                   "st4", "stnt1", "prf")) &&
           !STARTS(text, "ldraa", "ldrab", "st2g", "ld1q", "st1q", "ldclrp", "ldsetp", "swpp");
}

static int count_in_list(const char *list) {
    const char *dash = strchr(list, '-');
    int count = 1;
    for (const char *at = list; (at = strchr(at, ',')); at++)
        count++;
    return dash ? (ub_a64_register(dash + 1) - ub_a64_register(list) + VECTORS) % VECTORS + 1
                : count;
}

static char last_letter(const UbA64Text *text) {
    return text->mnemonic[strlen(text->mnemonic) - 1];
}

/* Of a NEON structure, or with the shortest scalable vectors. */
static int width_of_list(const UbA64Text *text, const char *list) {
    char *letter = strchr(list, '.');
    if (!letter)
        return 0;
    int lanes = (int)g_ascii_strtoll(letter + 1, &letter, 0), element = ub_a64_letter_size(*letter);
    if (!strchr(list, 'z'))
        return count_in_list(list) * element * (last_letter(text) == 'r' ? 1 : MAX(lanes, 1));
    if (STARTS(text, "ld1rq", "ld1ro"))
        return STARTS(text, "ld1rq") ? UB_A64_GRANULE : 2 * UB_A64_GRANULE;
    int in_memory = ub_a64_letter_size(last_letter(text));
    return STARTS(text, "ld1r")
               ? in_memory
               : count_in_list(list) * in_memory * UB_A64_GRANULE / MAX(element, 1);
}

static int width_of(const UbA64Text *text) {
    bool has_status = STARTS(text, "stx", "stlx");
    const char *data = text->operands.items[has_status];
    if (STARTS(text, "prf"))
        return 1;
    if (data[0] == '{')
        return width_of_list(text, data);
    if (data[0] == 'z' || data[0] == 'p')
        return data[0] == 'z' ? UB_A64_GRANULE : PREDICATE_GRANULE;
    bool is_pair =
        STARTS(text, "ldp", "ldnp", "ldxp", "ldaxp", "stp", "stnp", "stxp", "stlxp", "casp");
    bool is_narrow = strchr("bhw", last_letter(text));
    return (is_pair ? 2 : 1) * ub_a64_letter_size((char)(is_narrow ? last_letter(text) : data[0]));
}

static void read_address(const UbA64Text *text, UbInstruction *out) {
    const char *const *parts = text->parts.items;
    UbAddress *memory = &out->memory;
    memory->base = ub_a64_register(parts[0]);
    memory->index = ub_a64_register(parts[1]);
    if (parts[1][0] == '#')
        memory->displacement = ub_a64_number(parts[1]);
    else
        memory->scale = (int16_t)(1 << ub_a64_number(parts[2]));
    if (parts[0][0] == 'z')
        *memory = (UbAddress){memory->index, memory->base, UB_NO_REGISTER, 1, memory->displacement};
    if (parts[0][0] == 'z' || parts[1][0] == 'z')
        out->traits |= UB_TRAIT_GATHERS;
    if (text->memory + 1 < text->operands.count ||
        g_str_has_suffix(text->operands.items[text->memory], "!"))
        out->traits |= UB_TRAIT_WRITES_BACK;
}

/* Its offset counts vectors. With none it still gets an index, since it has no fixed extent. */
static void make_scalable(const UbA64Text *text, UbInstruction *out) {
    const char *data = text->operands.items[0];
    int vector = STARTS(text, "prf")
                     ? UB_A64_GRANULE
                     : out->access_width / (data[0] == '{' ? count_in_list(data) : 1);
    if (out->memory.index == UB_NO_REGISTER)
        out->memory = (UbAddress){out->memory.base, UB_A64_GRANULES, UB_NO_REGISTER,
                                  (int16_t)(out->memory.displacement * vector), 0};
    out->access_width *= GRANULES;
    out->traits |= UB_TRAIT_SCALABLE;
}

static unsigned traits_of(const UbA64Text *text) {
    if (STARTS(text, "prf"))
        return UB_TRAIT_PREFETCHES;
    if (is_update(text))
        return UB_TRAIT_LOADS | UB_TRAIT_STORES | UB_TRAIT_ATOMIC | UB_TRAIT_NEEDS_ALIGNMENT |
               (STARTS(text, "cas") ? UB_TRAIT_COMPARES_AND_SWAPS : 0);
    unsigned traits = STARTS(text, "ld") ? UB_TRAIT_LOADS : UB_TRAIT_STORES;
    if (STARTS(text, "ldx", "ldax", "stx", "stlx"))
        traits |= UB_TRAIT_ATOMIC | (STARTS(text, "st") ? UB_TRAIT_COMPARES_AND_SWAPS : 0);
    if ((traits & UB_TRAIT_ATOMIC) || STARTS(text, "lda", "stl"))
        traits |= UB_TRAIT_NEEDS_ALIGNMENT;
    if (STARTS(text, "ldn", "stn"))
        traits |= UB_TRAIT_BYPASSES_CACHE;
    if (STARTS(text, "st") && strchr("sd", text->operands.items[0][0]))
        traits |= UB_TRAIT_STORES_FLOAT;
    return traits;
}

void ub_a64_describe_access(const UbA64Text *text, UbInstruction *out) {
    bool is_literal = ub_has_trait(out, UB_TRAIT_PC_RELATIVE) && !STARTS(text, "adr");
    if ((text->memory == UB_NONE && !is_literal) || STARTS(text, "adr"))
        return;
    if (!is_known(text) || width_of(text) == 0) {
        out->hazard = UB_HAZARD_HIDDEN_ACCESS;
        return;
    }
    out->access_width = (uint16_t)width_of(text);
    out->traits |= traits_of(text);
    if (is_literal)
        return;
    read_address(text, out);
    bool is_predicated = text->operands.items[1][0] == 'p';
    bool is_whole = strchr("zp", text->operands.items[0][0]) && !STARTS(text, "prf");
    out->traits |= is_predicated || is_whole ? UB_TRAIT_MASKED : 0;
    if ((is_predicated || is_whole) && !STARTS(text, "ld1r"))
        make_scalable(text, out);
}

UbInstruction ub_a64_write_back_of(const UbInstruction *access) {
    UbA64Text text;
    ub_a64_read(access->bytes, &text);
    const char *after = text.operands.items[text.memory + 1];
    UbOperand base = {UB_OPERAND_REGISTER, access->memory.base, 0};
    UbOperand step = {UB_OPERAND_CONSTANT, ub_a64_register(after),
                      *after ? ub_a64_number(after) : access->memory.displacement};
    step.kind = step.reg == UB_NO_REGISTER ? UB_OPERAND_CONSTANT : UB_OPERAND_REGISTER;
    return (UbInstruction){
        .address = ub_instruction_end(access),
        .bytes = access->bytes,
        .reads = ub_register_bit(base.reg) | ub_register_bit(step.reg),
        .writes = ub_register_bit(base.reg),
        .memory = {UB_NO_REGISTER, UB_NO_REGISTER, UB_NO_REGISTER, 1, 0},
        .operation = {UB_OPERATION_ADD, sizeof(uint64_t), false, base, base, step},
    };
}
