/* The relocation types and PLT stubs of the x86-64 psABI. */
#include <elf.h>
#include <glib.h>
#include <string.h>

#include "patcher/object/machine.h"

/* Thread-local offsets are given the symbol's address, which keeps the variables apart. */
static const UbRelocationRule rules[] = {
    [R_X86_64_8] = {"", UB_TO_SYMBOL, false},
    [R_X86_64_16] = {"", UB_TO_SYMBOL, false},
    [R_X86_64_32] = {"", UB_TO_SYMBOL, false},
    [R_X86_64_32S] = {"", UB_TO_SYMBOL, false},
    [R_X86_64_64] = {"", UB_TO_SYMBOL, false},
    [R_X86_64_PC8] = {"", UB_TO_SYMBOL, false},
    [R_X86_64_PC16] = {"", UB_TO_SYMBOL, false},
    [R_X86_64_PC32] = {"", UB_TO_SYMBOL, false},
    [R_X86_64_PC64] = {"", UB_TO_SYMBOL, false},
    [R_X86_64_PLT32] = {"@PLT", UB_TO_SYMBOL, false},
    [R_X86_64_PLTOFF64] = {"@PLTOFF", UB_TO_SYMBOL, true},
    [R_X86_64_GOTOFF64] = {"@GOTOFF", UB_TO_SYMBOL, true},
    [R_X86_64_SIZE32] = {"@SIZE", UB_TO_SYMBOL, false},
    [R_X86_64_SIZE64] = {"@SIZE", UB_TO_SYMBOL, false},
    [R_X86_64_TPOFF32] = {"@tpoff", UB_TO_SYMBOL, false},
    [R_X86_64_TPOFF64] = {"@tpoff", UB_TO_SYMBOL, false},
    [R_X86_64_DTPOFF32] = {"@dtpoff", UB_TO_SYMBOL, false},
    [R_X86_64_DTPOFF64] = {"@dtpoff", UB_TO_SYMBOL, false},
    [R_X86_64_GOTPCREL] = {"@GOTPCREL", UB_TO_GOT_ENTRY, false},
    [R_X86_64_GOTPCRELX] = {"@GOTPCREL", UB_TO_GOT_ENTRY, false},
    [R_X86_64_REX_GOTPCRELX] = {"@GOTPCREL", UB_TO_GOT_ENTRY, false},
    [R_X86_64_GOTPCREL64] = {"@GOTPCREL", UB_TO_GOT_ENTRY, false},
    [R_X86_64_GOT32] = {"@GOT", UB_TO_GOT_ENTRY, true},
    [R_X86_64_GOT64] = {"@GOT", UB_TO_GOT_ENTRY, true},
    [R_X86_64_GOTPLT64] = {"@GOTPLT", UB_TO_GOT_ENTRY, true},
    [R_X86_64_GOTTPOFF] = {"@gottpoff", UB_TO_GOT_ENTRY, false},
    [R_X86_64_TLSGD] = {"@tlsgd", UB_TO_GOT_ENTRY, false},
    [R_X86_64_TLSLD] = {"@tlsld", UB_TO_GOT_ENTRY, false},
    [R_X86_64_GOTPC32_TLSDESC] = {"@tlsdesc", UB_TO_GOT_ENTRY, false},
    [R_X86_64_GOTPC32] = {"", UB_TO_GOT, false},
    [R_X86_64_GOTPC64] = {"", UB_TO_GOT, false},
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

const UbElfMachine ub_x86_elf_machine = {
    .elf_machine = EM_X86_64,
    .bfd_target = "elf64-x86-64",
    .field_to_end = field_to_end,
    .relocation_rule = relocation_rule,
    .stub_got_entry = stub_got_entry,
};
