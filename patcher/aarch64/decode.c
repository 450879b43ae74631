/* Bytes to UbInstruction: its registers, its flow, and what no twin may hold. */
#include <string.h>

#include "patcher/aarch64/aarch64.h"

enum { TEST_REACH = 15, BRANCH_REACH = 20, PAGE = 4096 };

static bool is_status(const char *name) {
    return g_str_equal(name, "FPCR") || g_str_equal(name, "FPSR") || g_str_equal(name, "VG") ||
           g_str_has_suffix(name, "ZR");
}

/* LLVM names a list of registers as one, such as Q0_Q1. Counts each, and notes its width. */
static void count_register(int64_t mc_register, int *counts, UbInstruction *out) {
    g_auto(GStrv) names =
        g_strsplit(ub_mc_register_name(ub_a64_mc(), (unsigned)mc_register), "_", 0);
    for (char **name = names; *name; name++) {
        UbRegister reg = ub_a64_register(*name);
        if (reg != UB_NO_REGISTER)
            counts[reg]++;
        else if (!is_status(*name))
            out->hazard = UB_HAZARD_SIDE_EFFECT; /* the first-fault register, or a matrix */
        if (reg >= UB_A64_V0 && reg < UB_A64_FLAGS)
            out->vector_width = MAX(out->vector_width,
                                    strchr("ZP", **name) ? UB_A64_LONGEST_VECTOR : UB_A64_GRANULE);
    }
}

static void discount(int *counts, UbRegister reg) {
    if (reg != UB_NO_REGISTER && counts[reg] > 0)
        counts[reg]--;
}

static void read_registers(const UbA64Text *text, const UbMcDescription *known,
                           UbInstruction *out) {
    int reads[UB_REGISTER_COUNT] = {0}, writes[UB_REGISTER_COUNT] = {0};
    for (int i = 0; i < known->implicit_read_count; i++)
        count_register(known->implicit_reads[i], reads, out);
    /* A call or a signature takes whatever stack pointer there is. */
    reads[UB_A64_SP] = 0;
    for (int i = 0; i < known->implicit_write_count; i++)
        count_register(known->implicit_writes[i], writes, out);
    for (int i = 0; i < text->inst.count; i++)
        if (text->inst.is_register >> i & 1)
            count_register(text->inst.operands[i], i < known->result_count ? writes : reads, out);
    discount(reads, out->memory.base);
    discount(reads, out->memory.index);
    if (ub_has_trait(out, UB_TRAIT_WRITES_BACK)) {
        discount(writes, out->memory.base);
        discount(reads, ub_a64_register(text->operands.items[text->memory + 1]));
    }
    for (int reg = 0; reg < UB_REGISTER_COUNT; reg++) {
        out->reads |= reads[reg] ? UB_A64_BIT(reg) : 0;
        out->writes |= writes[reg] ? UB_A64_BIT(reg) : 0;
    }
}

static void read_flow(const UbA64Text *text, const UbMcDescription *known, UbInstruction *out) {
    const char *last = text->operands.items[MAX(text->operands.count - 1, 0)];
    bool is_direct = last[0] == '#';
    if (known->is_call)
        out->flow = UB_FLOW_CALL;
    else if (known->is_return)
        out->flow = UB_FLOW_RETURN;
    else if (known->is_branch && !is_direct)
        out->flow = UB_FLOW_INDIRECT_JUMP;
    else if (known->is_branch)
        out->flow = ub_a64_is(text, " b ") ? UB_FLOW_JUMP : UB_FLOW_BRANCH;
    else if (ub_a64_is(text, " brk hlt udf "))
        out->flow = UB_FLOW_STOP;
    if (is_direct && (known->is_call || known->is_branch))
        out->target = out->address + (uint64_t)ub_a64_number(last);
    out->traits |= known->is_call ? UB_TRAIT_CALLS : 0;
    if (out->flow != UB_FLOW_BRANCH)
        return;
    out->reach = text->mnemonic[0] == 't' ? TEST_REACH : BRANCH_REACH;
    /* These compare two values, and reach too few lines. */
    if (text->mnemonic[0] == 'c' && !ub_a64_is(text, " cbz cbnz "))
        out->hazard = UB_HAZARD_UNDECODED;
}

/* Of adr, adrp and a load from a literal pool. */
static void read_own_address(const UbA64Text *text, UbInstruction *out) {
    bool is_literal = text->memory == UB_NONE && ub_a64_is(text, " ldr ldrsw prfm ");
    if (!is_literal && !ub_a64_is(text, " adr adrp "))
        return;
    if (text->operands.items[1][0] != '#')
        return;
    bool is_page = ub_a64_is(text, " adrp ");
    uint64_t from = out->address - (is_page ? out->address % PAGE : 0);
    out->memory.displacement = (int64_t)(from + (uint64_t)ub_a64_number(text->operands.items[1]));
    out->traits |= UB_TRAIT_PC_RELATIVE;
    out->reach = is_page ? 0 : BRANCH_REACH;
}

/* LLVM marks every instruction without a pattern as having side effects, so its encoding tells. */
static void describe_system(const UbA64Text *text, UbInstruction *out) {
    enum { EXCEPTIONS = 0xd4, SYSTEM = 0xd5 };
    uint8_t group = out->bytes[UB_A64_SIZE - 1];
    if ((group != EXCEPTIONS && group != SYSTEM) || out->flow == UB_FLOW_STOP)
        return;
    if (ub_a64_is(text, " paciasp pacibsp autiasp autibsp paciaz pacibz autiaz autibz xpaclri "))
        out->reads = out->writes = UB_A64_BIT(UB_A64_LR);
    else if (ub_a64_is(text, " nop bti "))
        out->traits |= text->mnemonic[0] == 'n' ? UB_TRAIT_NO_OPERATION : UB_TRAIT_LANDING;
    else if (ub_a64_is(text, " yield wfe wfet sevl isb "))
        out->hazard = UB_HAZARD_SPIN;
    else if (ub_a64_is(text, " svc "))
        out->hazard = UB_HAZARD_SYSTEM_CALL;
    else if (ub_a64_is(text, " mrs ") && g_str_equal(text->operands.items[1], "TPIDR_EL0"))
        out->writes &= ~ub_aarch64.flags;
    else if (!ub_a64_is(text, " dmb dsb csdb sb "))
        out->hazard = UB_HAZARD_SIDE_EFFECT;
    if (out->hazard == UB_HAZARD_SYSTEM_CALL) {
        out->reads = ub_aarch64.arguments;
        out->writes = UB_A64_BIT(ub_aarch64.result);
    }
}

static void describe_arithmetic(const UbA64Text *text, UbInstruction *out) {
    const char *name = text->mnemonic;
    if (out->vector_width)
        out->traits |= UB_TRAIT_CLEARS_UPPER;
    if (ub_a64_is(text, " movprfx "))
        out->traits |= UB_TRAIT_PREFIXES;
    if (!out->vector_width && ub_a64_is(text, " sdiv udiv "))
        out->traits |= UB_TRAIT_DIVIDES;
    bool is_float = name[0] == 'f' || g_str_has_prefix(name, "bf") || strstr(name, "cvtf");
    if (!out->vector_width || !is_float || ub_a64_is(text, " fmov fcsel fabs fneg fdup fcpy "))
        return;
    out->traits |= UB_TRAIT_FLOAT;
    if (ub_a64_is(text, " fdiv fdivr fsqrt "))
        out->traits |= UB_TRAIT_FLOAT_DIVIDES | (name[1] == 's' ? UB_TRAIT_ROOT : UB_TRAIT_SCALES);
    if (ub_a64_is(text, " fmul fmulx fnmul fmla fmls fnmla fnmls fmad fmsb fnmad fnmsb fmadd fmsub "
                        "fnmadd fnmsub fcmla "))
        out->traits |= UB_TRAIT_SCALES;
}

void ub_a64_decode(const uint8_t *bytes, size_t size, uint64_t address, UbInstruction *out) {
    *out = (UbInstruction){
        .address = address,
        .bytes = bytes,
        .size = (uint8_t)MIN(size, UB_A64_SIZE),
        .memory = {UB_NO_REGISTER, UB_NO_REGISTER, UB_NO_REGISTER, 1, 0},
    };
    UbA64Text text;
    if (size < UB_A64_SIZE || !ub_a64_read(bytes, &text)) {
        out->hazard = UB_HAZARD_UNDECODED;
        return;
    }
    UbMcDescription known;
    ub_mc_describe(ub_a64_mc(), text.inst.opcode, &known);
    read_flow(&text, &known, out);
    read_own_address(&text, out);
    ub_a64_describe_access(&text, out);
    read_registers(&text, &known, out);
    describe_system(&text, out);
    describe_arithmetic(&text, out);
    if (!out->hazard)
        ub_a64_describe_operation(&text, out);
}

UbArithmetic ub_a64_arithmetic(const UbInstruction *instruction) {
    static const char sums[] =
        " fadd fsub fsubr fabd faddp fadda faddv fcadd fmax fmin fmaxnm fminnm ";
    UbA64Text text;
    if (!instruction->vector_width || !ub_a64_read(instruction->bytes, &text))
        return (UbArithmetic){0};
    const char *last = text.operands.items[text.operands.count - 1];
    const char *shaped = instruction->access_width || !strchr(last, '.') || strchr(last, '[')
                             ? text.operands.items[0]
                             : last;
    const char *shape = strchr(shaped, '.');
    char *letter = (char *)(shape ? shape + 1 : shaped);
    int lanes = shape ? (int)g_ascii_strtoll(letter, &letter, 0) : 1;
    int size = ub_a64_letter_size(*letter);
    if (size == 0 || size > (int)sizeof(double))
        return (UbArithmetic){0};
    bool computes =
        ub_has_trait(instruction, UB_TRAIT_SCALES | UB_TRAIT_ROOT) || ub_a64_is(&text, sums);
    return computes ? (UbArithmetic){lanes ? lanes : UB_A64_GRANULE / size, size}
                    : (UbArithmetic){0, shape ? size : 0};
}

uint64_t ub_a64_range_check(const UbInstruction *compare, const UbInstruction *branch,
                            bool is_taken) {
    const UbOperation *operation = &compare->operation;
    UbA64Text text;
    if (operation->right.kind != UB_OPERAND_CONSTANT || operation->right.constant < 0 ||
        (operation->kind != UB_OPERATION_COMPARE && operation->kind != UB_OPERATION_SUBTRACT) ||
        branch->flow != UB_FLOW_BRANCH || !ub_a64_read(branch->bytes, &text))
        return 0;
    if (ub_a64_is(&text, is_taken ? " b.lo " : " b.hs "))
        return (uint64_t)operation->right.constant;
    return ub_a64_is(&text, is_taken ? " b.ls " : " b.hi ")
               ? (uint64_t)operation->right.constant + 1
               : 0;
}
