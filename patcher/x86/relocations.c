/* The relocation types and PLT stubs of the x86-64 psABI. */
#include <elf.h>
#include <glib.h>
#include <string.h>

#include "patcher/x86/x86.h"

/* Thread-local offsets are given the symbol's address, which keeps the variables apart. */
static const UbRelocationRule rules[] = {
    [R_X86_64_8] = {"", 1, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_16] = {"", 2, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_32] = {"", 4, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_32S] = {"", 4, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_64] = {"", 8, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_PC8] = {"", 1, UB_FROM_FIELD, UB_TO_SYMBOL},
    [R_X86_64_PC16] = {"", 2, UB_FROM_FIELD, UB_TO_SYMBOL},
    [R_X86_64_PC32] = {"", 4, UB_FROM_FIELD, UB_TO_SYMBOL},
    [R_X86_64_PC64] = {"", 8, UB_FROM_FIELD, UB_TO_SYMBOL},
    [R_X86_64_PLT32] = {"@PLT", 4, UB_FROM_FIELD, UB_TO_SYMBOL},
    [R_X86_64_PLTOFF64] = {"@PLTOFF", 8, UB_FROM_GOT, UB_TO_SYMBOL},
    [R_X86_64_GOTOFF64] = {"@GOTOFF", 8, UB_FROM_GOT, UB_TO_SYMBOL},
    [R_X86_64_SIZE32] = {"@SIZE", 4, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_SIZE64] = {"@SIZE", 8, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_TPOFF32] = {"@tpoff", 4, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_TPOFF64] = {"@tpoff", 8, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_DTPOFF32] = {"@dtpoff", 4, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_DTPOFF64] = {"@dtpoff", 8, UB_FROM_ZERO, UB_TO_SYMBOL},
    [R_X86_64_GOTPCREL] = {"@GOTPCREL", 4, UB_FROM_FIELD, UB_TO_GOT_ENTRY},
    [R_X86_64_GOTPCRELX] = {"@GOTPCREL", 4, UB_FROM_FIELD, UB_TO_GOT_ENTRY},
    [R_X86_64_REX_GOTPCRELX] = {"@GOTPCREL", 4, UB_FROM_FIELD, UB_TO_GOT_ENTRY},
    [R_X86_64_GOTPCREL64] = {"@GOTPCREL", 8, UB_FROM_FIELD, UB_TO_GOT_ENTRY},
    [R_X86_64_GOT32] = {"@GOT", 4, UB_FROM_GOT, UB_TO_GOT_ENTRY},
    [R_X86_64_GOT64] = {"@GOT", 8, UB_FROM_GOT, UB_TO_GOT_ENTRY},
    [R_X86_64_GOTPLT64] = {"@GOTPLT", 8, UB_FROM_GOT, UB_TO_GOT_ENTRY},
    [R_X86_64_GOTTPOFF] = {"@gottpoff", 4, UB_FROM_FIELD, UB_TO_GOT_ENTRY},
    [R_X86_64_TLSGD] = {"@tlsgd", 4, UB_FROM_FIELD, UB_TO_GOT_ENTRY},
    [R_X86_64_TLSLD] = {"@tlsld", 4, UB_FROM_FIELD, UB_TO_GOT_ENTRY},
    [R_X86_64_GOTPC32_TLSDESC] = {"@tlsdesc", 4, UB_FROM_FIELD, UB_TO_GOT_ENTRY},
    [R_X86_64_GOTPC32] = {"", 4, UB_FROM_FIELD, UB_TO_GOT},
    [R_X86_64_GOTPC64] = {"", 8, UB_FROM_FIELD, UB_TO_GOT},
};

/* A 4-byte displacement, then an immediate of 0, 1, 4 or 2 bytes. */
static const int field_to_end[] = {4, 5, 8, 6, 0};

/* What may stand before a stub's jump, in this order. */
static const struct {
    const char *opcode;
    size_t length;
} stub_openings[] = {
    {"\xf3\x0f\x1e\xfa", 4}, /* endbr64 */
    {"\x41\xbb", 6},         /* mov $index, %r11d, from the mold linker */
    {"\xf2", 1},             /* bnd */
};

static const UbRelocationRule *relocation_rule(unsigned type) {
    return type < G_N_ELEMENTS(rules) && rules[type].modifier ? &rules[type] : NULL;
}

static bool stub_got_entry(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *entry) {
    static const uint8_t jump[] = {0xff, 0x25}; /* jmp *displacement(%rip) */
    size_t at = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(stub_openings); i++) {
        const char *opcode = stub_openings[i].opcode;
        if (at + stub_openings[i].length <= size && memcmp(bytes + at, opcode, strlen(opcode)) == 0)
            at += stub_openings[i].length;
    }
    int32_t displacement;
    size_t end = at + sizeof jump + sizeof displacement;
    if (end > size || memcmp(bytes + at, jump, sizeof jump) != 0)
        return false;
    memcpy(&displacement, bytes + at + sizeof jump, sizeof displacement);
    *entry = address + end + (uint64_t)displacement;
    return true;
}

const UbElfConventions ub_x86_elf = {
    .machine = EM_X86_64,
    .bfd_target = "elf64-x86-64",
    .field_to_end = field_to_end,
    .first_field = 1,
    .room_for_gaps = 256 << 20,
    .relocation_rule = relocation_rule,
    .stub_got_entry = stub_got_entry,
};
