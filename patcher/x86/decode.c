/* Bytes to UbInstruction: the facts of the opcode, completed from the operands. */
#include <inttypes.h>
#include <string.h>

#include "patcher/recent.h"
#include "patcher/x86/x86.h"
#include "ubound/backports.h"

enum { CONDITION_BELOW = 2, CONDITION_NOT_BELOW, CONDITION_NOT_ABOVE = 6, CONDITION_ABOVE };

/* LLVM decodes a leading lock, and some redundant prefixes, as instructions of their own. */
static size_t decode_with_prefixes(const uint8_t *bytes, size_t size, UbMcInst *inst) {
    enum { LONGEST = 15 };
    unsigned prefixes = 0;
    for (size_t done = 0; done < MIN(size, LONGEST);) {
        size_t length = ub_mc_decode(ub_x86_mc(), bytes + done, size - done, inst);
        if (length == 0)
            break;
        done += length;
        const UbX86Opcode *opcode = ub_x86_opcode(inst);
        if (!(opcode->habits & UB_X86_IS_PREFIX)) {
            inst->prefixes =
                (inst->prefixes | prefixes) & (UB_X86_PREFIX_LOCK | UB_X86_PREFIX_NOTRACK);
            return done;
        }
        if (strcmp(opcode->name, "LOCK_PREFIX") == 0)
            prefixes |= UB_X86_PREFIX_LOCK;
    }
    return 0;
}

typedef struct {
    uint8_t size, bytes[UB_LONGEST_INSTRUCTION];
    UbMcInst inst;
} Decoded;

static Decoded *entry_for(const uint8_t *bytes, size_t size) {
    enum { ENTRY_BITS = 12 };
    static _Thread_local Decoded *recent;
    if (!recent)
        recent = ub_new_thread_table(sizeof(Decoded) << ENTRY_BITS);
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = sum * 257 + bytes[i];
    return &recent[ub_entry_of_hash(ub_add_to_hash(0, sum), ENTRY_BITS)];
}

static void keep(const uint8_t *bytes, size_t size, const UbMcInst *inst) {
    if (size > UB_LONGEST_INSTRUCTION)
        return;
    Decoded *entry = entry_for(bytes, size);
    entry->size = (uint8_t)size;
    entry->inst = *inst;
    memcpy(entry->bytes, bytes, size);
}

UbMcInst ub_x86_inst(const UbInstruction *instruction) {
    const Decoded *known = entry_for(instruction->bytes, instruction->size);
    if (known->size > 0 && known->size == instruction->size &&
        memcmp(known->bytes, instruction->bytes, known->size) == 0)
        return known->inst;
    UbMcInst inst = {0};
    decode_with_prefixes(instruction->bytes, instruction->size, &inst);
    keep(instruction->bytes, instruction->size, &inst);
    return inst;
}

static void read_address(const UbMcInst *inst, const UbX86Opcode *opcode, UbInstruction *out) {
    const int64_t *parts = inst->operands + opcode->memory;
    const UbX86Register *base = ub_x86_register(parts[UB_X86_BASE]);
    const UbX86Register *index = ub_x86_register(parts[UB_X86_INDEX]);
    out->memory = (UbAddress){base->reg, index->reg, ub_x86_register(parts[UB_X86_SEGMENT])->reg,
                              (int16_t)parts[UB_X86_SCALE], parts[UB_X86_DISPLACEMENT]};
    if (base->is_pc) {
        out->memory.displacement += (int64_t)ub_instruction_end(out);
        out->traits |= UB_TRAIT_PC_RELATIVE;
    }
    if (index->width >= 16) {
        out->traits |= UB_TRAIT_GATHERS;
        out->vector_width = MAX(out->vector_width, index->width);
    }
    bool truncates = opcode->access_width && (base->width == 4 || index->width == 4);
    if (truncates || base->is_foreign || index->is_foreign)
        out->hazard = UB_HAZARD_HIDDEN_ACCESS;
}

static void read_register(const UbX86Register *reg, bool is_result, UbInstruction *out,
                          UbRegisters *wide_reads) {
    UbRegisters bit = ub_register_bit(reg->reg);
    if (reg->is_foreign)
        out->hazard = UB_HAZARD_SIDE_EFFECT;
    if (reg->width >= 16)
        out->vector_width = MAX(out->vector_width, reg->width);
    bool is_partial = reg->width < 4 || reg->reg == UB_X86_X87;
    bool is_low_byte = reg->width == 1 && !reg->is_high_byte;
    if (is_result || reg->reg == UB_X86_X87)
        out->writes |= bit;
    if (is_result && is_low_byte)
        out->keeps |= bit;
    else if (!is_result || is_partial) {
        out->reads |= bit;
        *wide_reads |= is_low_byte ? 0 : bit;
    }
}

static bool sources_are_one_register(const UbMcInst *inst, const UbX86Opcode *opcode) {
    int first = opcode->description.result_count;
    return opcode->memory < 0 && inst->count == first + 2 && inst->is_register >> first == 3 &&
           inst->operands[first] == inst->operands[first + 1];
}

static void read_operands(const UbMcInst *inst, const UbX86Opcode *opcode, UbInstruction *out) {
    UbRegisters wide_reads = out->reads;
    bool cancels =
        (opcode->habits & UB_X86_SAME_SOURCES_CANCEL) && sources_are_one_register(inst, opcode);
    for (int i = 0; i < inst->count; i++) {
        bool is_result = i < opcode->description.result_count;
        if (i == opcode->memory) {
            read_address(inst, opcode, out);
            i += UB_X86_PARTS - 1;
        } else if (opcode->description.operands[i].is_pc_relative) {
            out->target = ub_instruction_end(out) + (uint64_t)inst->operands[i];
        } else if ((inst->is_register >> i & 1) && (is_result || !cancels)) {
            read_register(ub_x86_register(inst->operands[i]), is_result, out, &wide_reads);
        }
    }
    out->narrow_reads = out->reads & ~wide_reads;
}

static UbRegisters flags_ignored_by(int64_t condition) {
    if (condition == CONDITION_BELOW || condition == CONDITION_NOT_BELOW)
        return UB_X86_BIT(UB_X86_OTHER_FLAGS);
    if (condition == CONDITION_NOT_ABOVE || condition == CONDITION_ABOVE)
        return 0;
    return UB_X86_BIT(UB_X86_CARRY);
}

void ub_x86_decode(const uint8_t *bytes, size_t size, uint64_t address, UbInstruction *out) {
    *out = (UbInstruction){
        .address = address,
        .bytes = bytes,
        .memory = {UB_NO_REGISTER, UB_NO_REGISTER, UB_NO_REGISTER, 1, 0},
    };
    UbMcInst inst;
    out->size = (uint8_t)decode_with_prefixes(bytes, size, &inst);
    if (out->size == 0) {
        out->size = 1;
        out->hazard = UB_HAZARD_UNDECODED;
        return;
    }
    keep(bytes, out->size, &inst);
    const UbX86Opcode *opcode = ub_x86_opcode(&inst);
    out->flow = opcode->flow;
    out->hazard = opcode->hazard;
    out->traits = opcode->traits | (inst.prefixes & UB_X86_PREFIX_LOCK ? UB_TRAIT_ATOMIC : 0);
    out->access_width = opcode->access_width;
    out->stack_change = (int16_t)opcode->stack_change;
    if (opcode->habits & UB_X86_IGNORES_REGISTERS)
        return;
    out->reads = opcode->reads;
    out->writes = opcode->writes;
    out->keeps = opcode->keeps;
    read_operands(&inst, opcode, out);
    /* Some versions of LLVM size the operand as one element. */
    if (ub_has_trait(out, UB_TRAIT_GATHERS))
        out->access_width = (uint8_t)ub_x86_gathered_bytes(out);
    if (opcode->habits & UB_X86_HAS_CONDITION)
        out->reads &= ~flags_ignored_by(inst.operands[inst.count - 1]);
    if (out->access_width && (out->reads & UB_X86_MASKS))
        out->traits |= UB_TRAIT_MASKED;
    ub_x86_describe_operation(&inst, out);
}

/* What follows the verb in the opcode's name, such as "32ri"; NULL if it has none of those. */
static const char *form_after_verb(const UbInstruction *instruction, const char *const *verbs) {
    UbMcInst inst = ub_x86_inst(instruction);
    const char *name = ub_x86_opcode(&inst)->name;
    for (; *verbs; verbs++)
        if (g_str_has_prefix(name, *verbs) && g_ascii_isdigit(name[strlen(*verbs)]))
            return name + strlen(*verbs);
    return NULL;
}

/* LLVM says that of many instructions which keep some. */
bool ub_sets_all_flags(const UbInstruction *instruction) {
    static const char *const verbs[] = {"ADD", "SUB", "CMP", "TEST", "AND",
                                        "OR",  "XOR", "NEG", NULL};
    return (instruction->writes & UB_X86_FLAGS) == UB_X86_FLAGS &&
           form_after_verb(instruction, verbs);
}

bool ub_x86_fuses_with_branch(const UbInstruction *instruction) {
    static const char *const verbs[] = {"ADD", "SUB", "CMP", "TEST", "AND", "INC", "DEC", NULL};
    const char *form =
        instruction->writes & UB_X86_FLAGS ? form_after_verb(instruction, verbs) : NULL;
    return form && !strstr(form, "mi") &&
           !ub_has_trait(instruction, UB_TRAIT_STORES | UB_TRAIT_PC_RELATIVE);
}

char *ub_x86_instruction_text(const UbInstruction *instruction) {
    if (instruction->hazard == UB_HAZARD_UNDECODED && instruction->size == 1)
        return g_strdup_printf(".byte 0x%02x", instruction->bytes[0]);
    UbMcInst inst = ub_x86_inst(instruction);
    char text[UB_MC_MAX_TEXT];
    ub_mc_print(ub_x86_mc(), &inst, false, instruction->target ? 1 : 0, text);
    g_autofree char *target = g_strdup_printf("0x%" PRIx64, instruction->target);
    GString *result = g_string_new(g_strdelimit(text, "\t\n", ' '));
    ub_string_replace(result, UB_MC_PLACEHOLDER, target, 1);
    ub_string_replace(result, "  ", " ", 0);
    return g_string_free(result, false);
}

uint64_t ub_x86_range_check(const UbInstruction *compare, const UbInstruction *branch,
                            bool is_taken) {
    const UbOperation *operation = &compare->operation;
    if (operation->kind != UB_OPERATION_COMPARE || operation->right.kind != UB_OPERAND_CONSTANT ||
        operation->right.constant < 0 || branch->flow != UB_FLOW_BRANCH || is_taken)
        return 0;
    UbMcInst inst = ub_x86_inst(branch);
    bool is_above = (ub_x86_opcode(&inst)->habits & UB_X86_HAS_CONDITION) &&
                    inst.operands[inst.count - 1] == CONDITION_ABOVE;
    return is_above ? (uint64_t)operation->right.constant + 1 : 0;
}
