/* The relocation types and PLT stubs of ELF for the Arm 64-bit Architecture. */
#include <elf.h>

#include "patcher/aarch64/aarch64.h"

static uint32_t with_bits(uint32_t instruction, uint64_t value, int lowest, int count) {
    uint32_t mask = ((1U << count) - 1) << lowest;
    return (instruction & ~mask) | ((uint32_t)value << lowest & mask);
}

static uint32_t into_jump(const UbRelocationRule *rule, uint32_t instruction, uint64_t value) {
    return with_bits(instruction, value >> rule->shift, 0, rule->bits);
}

/* Of a branch, a literal's load or a move. */
static uint32_t into_field(const UbRelocationRule *rule, uint32_t instruction, uint64_t value) {
    enum { LOWEST = 5 };
    return with_bits(instruction, value >> rule->shift, LOWEST, rule->bits);
}

/* Of adr or adrp, whose two lowest bits stand apart. */
static uint32_t into_address(const UbRelocationRule *rule, uint32_t instruction, uint64_t value) {
    enum { LOW_PLACE = 29, HIGH_PLACE = 5, HIGH_BITS = 19 };
    value >>= rule->shift;
    return with_bits(with_bits(instruction, value, LOW_PLACE, 2), value >> 2, HIGH_PLACE,
                     HIGH_BITS);
}

/* Of a sum or an access, which takes the value's lowest `bits`. */
static uint32_t into_offset(const UbRelocationRule *rule, uint32_t instruction, uint64_t value) {
    enum { LOWEST = 10, COUNT = 12 };
    return with_bits(instruction, (value & ((1U << rule->bits) - 1)) >> rule->shift, LOWEST, COUNT);
}

#define DATA(size, origin)                                                                         \
    { "", size, origin, UB_TO_SYMBOL }
#define NEAR(insert, shift, bits)                                                                  \
    { "", 4, UB_FROM_FIELD, UB_TO_SYMBOL, insert, shift, bits }
#define PAGE(modifier, target)                                                                     \
    { modifier, 4, UB_FROM_PAGE, target, into_address, 12 }
#define LOW(modifier, target, shift)                                                               \
    { modifier, 4, UB_FROM_ZERO, target, into_offset, shift, 12 }
#define HIGH(modifier)                                                                             \
    { modifier, 4, UB_FROM_ZERO, UB_TO_SYMBOL, into_offset, 12, 24 }
#define MOVE(modifier, shift)                                                                      \
    { modifier, 4, UB_FROM_ZERO, UB_TO_SYMBOL, into_field, shift, 16 }

/* Thread-local offsets are given the symbol's address, which keeps the variables apart. */
static const struct {
    unsigned type;
    UbRelocationRule rule;
} rules[] = {
    {R_AARCH64_ABS64, DATA(8, UB_FROM_ZERO)},
    {R_AARCH64_ABS32, DATA(4, UB_FROM_ZERO)},
    {R_AARCH64_ABS16, DATA(2, UB_FROM_ZERO)},
    {R_AARCH64_PREL64, DATA(8, UB_FROM_FIELD)},
    {R_AARCH64_PREL32, DATA(4, UB_FROM_FIELD)},
    {R_AARCH64_PREL16, DATA(2, UB_FROM_FIELD)},
    {R_AARCH64_CALL26, NEAR(into_jump, 2, 26)},
    {R_AARCH64_JUMP26, NEAR(into_jump, 2, 26)},
    {R_AARCH64_CONDBR19, NEAR(into_field, 2, 19)},
    {R_AARCH64_TSTBR14, NEAR(into_field, 2, 14)},
    {R_AARCH64_LD_PREL_LO19, NEAR(into_field, 2, 19)},
    {R_AARCH64_ADR_PREL_LO21, NEAR(into_address, 0, 21)},
    {R_AARCH64_ADR_PREL_PG_HI21, PAGE("", UB_TO_SYMBOL)},
    {R_AARCH64_ADD_ABS_LO12_NC, LOW(":lo12:", UB_TO_SYMBOL, 0)},
    {R_AARCH64_LDST8_ABS_LO12_NC, LOW(":lo12:", UB_TO_SYMBOL, 0)},
    {R_AARCH64_LDST16_ABS_LO12_NC, LOW(":lo12:", UB_TO_SYMBOL, 1)},
    {R_AARCH64_LDST32_ABS_LO12_NC, LOW(":lo12:", UB_TO_SYMBOL, 2)},
    {R_AARCH64_LDST64_ABS_LO12_NC, LOW(":lo12:", UB_TO_SYMBOL, 3)},
    {R_AARCH64_LDST128_ABS_LO12_NC, LOW(":lo12:", UB_TO_SYMBOL, 4)},
    {R_AARCH64_ADR_GOT_PAGE, PAGE(":got:", UB_TO_GOT_ENTRY)},
    {R_AARCH64_LD64_GOT_LO12_NC, LOW(":got_lo12:", UB_TO_GOT_ENTRY, 3)},
    {R_AARCH64_LD64_GOTPAGE_LO15,
     {":gotpage_lo15:", 4, UB_FROM_GOT, UB_TO_GOT_ENTRY, into_offset, 3, 15}},
    {R_AARCH64_MOVW_UABS_G0_NC, MOVE(":abs_g0_nc:", 0)},
    {R_AARCH64_MOVW_UABS_G1_NC, MOVE(":abs_g1_nc:", 16)},
    {R_AARCH64_MOVW_UABS_G2_NC, MOVE(":abs_g2_nc:", 32)},
    {R_AARCH64_MOVW_UABS_G3, MOVE(":abs_g3:", 48)},
    {R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, PAGE(":gottprel:", UB_TO_GOT_ENTRY)},
    {R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC, LOW(":gottprel_lo12:", UB_TO_GOT_ENTRY, 3)},
    {R_AARCH64_TLSLE_ADD_TPREL_HI12, HIGH(":tprel_hi12:")},
    {R_AARCH64_TLSLE_ADD_TPREL_LO12_NC, LOW(":tprel_lo12_nc:", UB_TO_SYMBOL, 0)},
};

static const UbRelocationRule *relocation_rule(unsigned type) {
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].type == type)
            return &rules[i].rule;
    return NULL;
}

/* A stub may start with a landing, and then loads its target by adrp and ldr. */
static bool stub_got_entry(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *entry) {
    UbInstruction page = {0};
    for (size_t at = 0; at + UB_A64_SIZE <= size; at += UB_A64_SIZE) {
        UbInstruction next;
        ub_a64_decode(bytes + at, UB_A64_SIZE, address + at, &next);
        if (page.writes) {
            *entry = (uint64_t)page.memory.displacement + (uint64_t)next.memory.displacement;
            return ub_has_trait(&next, UB_TRAIT_LOADS) &&
                   ub_register_bit(next.memory.base) == page.writes;
        }
        if (!ub_has_trait(&next, UB_TRAIT_PC_RELATIVE | UB_TRAIT_LANDING))
            return false;
        page = next;
    }
    return false;
}

const UbElfConventions ub_a64_elf = {
    .machine = EM_AARCH64,
    .bfd_target = "elf64-littleaarch64",
    .field_to_end = (const int[]){0, 0},
    .room_for_gaps = 64 << 20,
    .has_mapping_symbols = true,
    .relocation_rule = relocation_rule,
    .stub_got_entry = stub_got_entry,
};
