/* The facts of an opcode: LLVM's description, corrected where it misleads. Each opcode is
 * studied once, when it is first met. */
#include <string.h>

#include "patcher/words.h"
#include "patcher/x86/x86.h"

typedef struct {
    const char *stems; /* each between blanks */
    UbOperationKind operation;
    UbHazard hazard;
    unsigned traits, habits;
    UbRegisters reads, writes;
    int stack_change;
    bool stops;
} Correction;

#define RCX UB_X86_BIT(UB_X86_RCX)

static const Correction corrections[] = {
    {" MOV MOVSX CDQE VMOV MOVPQI VMOVPQI ", .operation = UB_OPERATION_COPY},
    {" LEA ", UB_OPERATION_COPY, .habits = UB_X86_COMPUTES_ADDRESS},
    {" ADD ", .operation = UB_OPERATION_ADD},
    {" INC ", UB_OPERATION_ADD, .habits = UB_X86_STEPS | UB_X86_KEEPS_CARRY},
    {" SUB ", UB_OPERATION_SUBTRACT, .habits = UB_X86_SAME_SOURCES_CANCEL},
    {" DEC ", UB_OPERATION_SUBTRACT, .habits = UB_X86_STEPS | UB_X86_KEEPS_CARRY},
    {" NEG ", UB_OPERATION_SUBTRACT, .habits = UB_X86_NEGATES},
    {" IMUL ", .operation = UB_OPERATION_MULTIPLY},
    {" SHL ", UB_OPERATION_MULTIPLY, .habits = UB_X86_SHIFTS},
    {" OR ", .operation = UB_OPERATION_SET_BITS},
    {" CMP ", .operation = UB_OPERATION_COMPARE},
    {" DIV IDIV ", UB_OPERATION_DIVIDE, .traits = UB_TRAIT_DIVIDES, .habits = UB_X86_HARMLESS},
    {" SBB ", .habits = UB_X86_SAME_SOURCES_CANCEL},
    {" JCC_ SETCC CMOV ", .habits = UB_X86_HAS_CONDITION},
    {" BT BTC BTR BTS ROL ROR RCL RCR ADCX ", .habits = UB_X86_KEEPS_OTHER_FLAGS},
    {" ADOX ", .habits = UB_X86_KEEPS_OTHER_FLAGS | UB_X86_KEEPS_CARRY},
    {" CLC STC CMC ", .habits = UB_X86_KEEPS_OTHER_FLAGS | UB_X86_HARMLESS},
    {" CMOVB_F CMOVBE_F CMOVE_F CMOVP_F CMOVNB_F CMOVNBE_F CMOVNE_F CMOVNP_F ",
     .reads = UB_X86_FLAGS},
    {" LOOP LOOPE LOOPNE ", .traits = UB_TRAIT_SHORT_REACH, .habits = UB_X86_HARMLESS, .reads = RCX,
     .writes = RCX},
    {" LOOPE LOOPNE ", .reads = UB_X86_FLAGS},
    {" JRCXZ JECXZ ", .traits = UB_TRAIT_SHORT_REACH},
    {" NOOP NOOPW NOOPL NOOPQ ", .traits = UB_TRAIT_NO_OPERATION,
     .habits = UB_X86_IGNORES_REGISTERS},
    {" ENDBR LFENCE SFENCE MFENCE VZEROALL MMX_EMMS WAIT RET ", .habits = UB_X86_HARMLESS},
    /* Compilers place it only where the upper halves are dead. */
    {" VZEROUPPER ", .habits = UB_X86_HARMLESS | UB_X86_IGNORES_REGISTERS},
    {" PREFETCH PREFETCHT PREFETCHNTA PREFETCHW PREFETCHWT ", .traits = UB_TRAIT_PREFETCHES},
    {" XCHG ", .traits = UB_TRAIT_ATOMIC},
    {" PUSH PUSHF ", .hazard = UB_HAZARD_HIDDEN_ACCESS, .stack_change = -8},
    {" POP POPF ", .hazard = UB_HAZARD_HIDDEN_ACCESS, .stack_change = 8},
    {" SYSCALL SYSENTER INT ", .hazard = UB_HAZARD_SYSTEM_CALL, .reads = 0xffff,
     .writes = UB_X86_BIT(UB_X86_RAX) | RCX | UB_X86_BIT(UB_X86_R11)},
    {" PAUSE ", .hazard = UB_HAZARD_SPIN},
    {" TRAP HLT UD ", .habits = UB_X86_HARMLESS, .stops = true},
};

static bool mentions(const char *name, const char *const *parts) {
    for (; *parts; parts++)
        if (strstr(name, *parts))
            return true;
    return false;
}

#define MENTIONS(name, ...) mentions(name, (const char *const[]){__VA_ARGS__, NULL})

/* No call gives the width of an access, but the Intel printer spells it. */
static uint8_t printed_width(const UbMcInst *inst) {
    static const struct {
        const char *keyword;
        uint8_t width;
    } keywords[] = {{"zmmword ptr", 64}, {"ymmword ptr", 32}, {"xmmword ptr", 16},
                    {"tbyte ptr", 10},   {"qword ptr", 8},    {"dword ptr", 4},
                    {"word ptr", 2},     {"byte ptr", 1}};
    char text[UB_MC_MAX_TEXT];
    ub_mc_print(ub_x86_mc(), inst, true, 0, text);
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        if (strstr(text, keywords[i].keyword))
            return keywords[i].width;
    return 0;
}

static UbFlow flow_of(const UbMcDescription *known) {
    if (known->is_call)
        return UB_FLOW_CALL;
    if (known->is_return)
        return UB_FLOW_RETURN;
    if (known->is_indirect)
        return UB_FLOW_INDIRECT_JUMP;
    if (known->is_branch)
        return known->is_conditional ? UB_FLOW_BRANCH : UB_FLOW_JUMP;
    return UB_FLOW_NEXT;
}

static void apply_corrections(UbX86Opcode *opcode) {
    for (size_t i = 0; i < G_N_ELEMENTS(corrections); i++) {
        const Correction *row = &corrections[i];
        if (!ub_lists_word(row->stems, opcode->stem))
            continue;
        opcode->operation = MAX(opcode->operation, row->operation);
        opcode->hazard = MAX(opcode->hazard, row->hazard);
        opcode->traits |= row->traits;
        opcode->habits |= row->habits;
        opcode->reads |= row->reads;
        opcode->writes |= row->writes;
        opcode->stack_change += row->stack_change;
        if (row->stops)
            opcode->flow = UB_FLOW_STOP;
    }
    if (MENTIONS(opcode->stem, "XOR", "XNOR", "PCMPEQ", "PSUB"))
        opcode->habits |= UB_X86_SAME_SOURCES_CANCEL;
    if (g_str_has_suffix(opcode->name, "_PREFIX"))
        opcode->habits |= UB_X86_IS_PREFIX;
}

static void add_implicit_registers(UbX86Opcode *opcode) {
    const UbMcDescription *known = &opcode->description;
    for (int i = 0; i < known->implicit_read_count; i++) {
        const UbX86Register *reg = ub_x86_register(known->implicit_reads[i]);
        opcode->reads |= reg->is_flags ? UB_X86_FLAGS : ub_register_bit(reg->reg);
    }
    for (int i = 0; i < known->implicit_write_count; i++) {
        const UbX86Register *reg = ub_x86_register(known->implicit_writes[i]);
        opcode->writes |= reg->is_flags ? UB_X86_FLAGS : ub_register_bit(reg->reg);
        if (reg->width < 4)
            opcode->reads |= ub_register_bit(reg->reg);
    }
    if (opcode->habits & UB_X86_KEEPS_CARRY)
        opcode->writes &= ~UB_X86_BIT(UB_X86_CARRY);
    if (opcode->habits & UB_X86_KEEPS_OTHER_FLAGS)
        opcode->keeps |= UB_X86_BIT(UB_X86_OTHER_FLAGS);
    if (ub_lists_word(" ADC SBB ", opcode->stem))
        opcode->reads &= ~UB_X86_BIT(UB_X86_OTHER_FLAGS);
}

static bool needs_alignment(const UbX86Opcode *opcode) {
    if (opcode->access_width < 16)
        return false;
    if (opcode->name[0] == 'V')
        return MENTIONS(opcode->stem, "VMOVAP", "VMOVDQA", "VMOVNT");
    return !ub_lists_word(" MOVUPS MOVUPD MOVDQU LDDQU ", opcode->stem);
}

static void describe_access(UbX86Opcode *opcode, const UbMcInst *inst) {
    const UbMcDescription *known = &opcode->description;
    opcode->access_width = printed_width(inst);
    if (opcode->traits & UB_TRAIT_PREFETCHES)
        return;
    /* Some extracts and expands claim no access at all, and masked stores claim to load. */
    bool silent = !known->may_load && !known->may_store;
    bool stores = known->may_store || (silent && opcode->memory == 0);
    bool loads = silent ? !stores : known->may_load && !(stores && strstr(opcode->stem, "MASKMOV"));
    opcode->traits |= (loads ? UB_TRAIT_LOADS : 0) | (stores ? UB_TRAIT_STORES : 0);
    if (strstr(opcode->stem, "MASKMOV"))
        opcode->traits |= UB_TRAIT_MASKED;
    if (stores && MENTIONS(opcode->stem, "MOVSD", "MOVSS", "MOVUPD", "MOVAPD"))
        opcode->traits |= UB_TRAIT_STORES_FLOAT;
    if (strstr(opcode->stem, "CMPXCHG"))
        opcode->traits |= UB_TRAIT_COMPARES_AND_SWAPS;
    if (MENTIONS(opcode->stem, "MOVNT", "MOVDIR", "CLFLUSH", "CLWB", "CLDEMOTE"))
        opcode->traits |= UB_TRAIT_BYPASSES_CACHE;
    if (needs_alignment(opcode))
        opcode->traits |= UB_TRAIT_NEEDS_ALIGNMENT;
    bool reaches_beyond =
        ub_lists_word(" BT BTC BTR BTS ", opcode->stem) && g_str_has_suffix(opcode->name, "mr");
    if (opcode->access_width == 0 || reaches_beyond)
        opcode->hazard = UB_HAZARD_HIDDEN_ACCESS;
}

static void find_memory_operand(UbX86Opcode *opcode, const UbMcInst *inst) {
    const UbMcDescription *known = &opcode->description;
    int parts = 0;
    for (int i = known->operand_count - 1; i >= 0; i--)
        if (known->operands[i].is_memory) {
            opcode->memory = i;
            parts++;
        }
    if (opcode->habits & UB_X86_COMPUTES_ADDRESS) {
        opcode->memory = 1;
    } else if (parts == UB_X86_PARTS && !(opcode->traits & UB_TRAIT_NO_OPERATION)) {
        describe_access(opcode, inst);
    } else {
        opcode->memory = -1;
        opcode->traits &= ~(unsigned)UB_TRAIT_ATOMIC;
        bool accesses = known->may_load || known->may_store;
        if (parts == 1 || parts == 3)
            opcode->hazard = UB_HAZARD_STRING;
        else if (accesses && !opcode->hazard && !(opcode->habits & UB_X86_HARMLESS))
            opcode->hazard = UB_HAZARD_HIDDEN_ACCESS;
    }
    if (opcode->hazard == UB_HAZARD_STRING) {
        opcode->reads |= RCX;
        opcode->writes |= RCX;
    }
}

/* LLVM also marks all of x87, and vector compress and expand, as having side effects. */
static bool has_real_side_effects(const UbX86Opcode *opcode) {
    return opcode->description.has_side_effects && !(opcode->habits & UB_X86_HARMLESS) &&
           !((opcode->reads | opcode->writes) & UB_X86_BIT(UB_X86_X87)) &&
           !MENTIONS(opcode->stem, "COMPRESS", "EXPAND", "MMX_MOV");
}

static UbX86Opcode *study(const UbMcInst *inst) {
    UbX86Opcode *opcode = g_new0(UbX86Opcode, 1);
    opcode->name = ub_mc_opcode_name(ub_x86_mc(), inst->opcode);
    g_autofree char *stem =
        g_strndup(opcode->name, strspn(opcode->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"));
    opcode->stem = g_intern_string(stem);
    ub_mc_describe(ub_x86_mc(), inst->opcode, &opcode->description);
    opcode->flow = flow_of(&opcode->description);
    apply_corrections(opcode);
    add_implicit_registers(opcode);
    find_memory_operand(opcode, inst);
    if (strcmp(opcode->name, "INT3") == 0)
        opcode->flow = UB_FLOW_STOP;
    if (opcode->name[0] == 'V')
        opcode->traits |= UB_TRAIT_CLEARS_UPPER;
    if (opcode->flow == UB_FLOW_CALL)
        opcode->traits |= UB_TRAIT_CALLS;
    if (!opcode->hazard && has_real_side_effects(opcode))
        opcode->hazard = UB_HAZARD_SIDE_EFFECT;
    if (opcode->description.may_raise_float_exception) {
        opcode->traits |= UB_TRAIT_FLOAT;
        if (MENTIONS(stem, "MUL", "DIV", "VFM", "VFNM"))
            opcode->traits |= UB_TRAIT_SCALES;
        if (MENTIONS(stem, "DIV", "SQRT"))
            opcode->traits |= UB_TRAIT_FLOAT_DIVIDES;
        if (MENTIONS(stem, "SQRT"))
            opcode->traits |= UB_TRAIT_ROOT;
    }
    return opcode;
}

const UbX86Opcode *ub_x86_opcode(const UbMcInst *inst) {
    static UbX86Opcode **studied;
    if (g_once_init_enter(&studied))
        g_once_init_leave(&studied, g_new0(UbX86Opcode *, ub_mc_opcode_count(ub_x86_mc())));
    if (g_once_init_enter(&studied[inst->opcode]))
        g_once_init_leave(&studied[inst->opcode], study(inst));
    return studied[inst->opcode];
}

static GHashTable *index_opcodes(void) {
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < ub_mc_opcode_count(ub_x86_mc()); i++)
        g_hash_table_insert(table, (char *)ub_mc_opcode_name(ub_x86_mc(), i), GUINT_TO_POINTER(i));
    return table;
}

unsigned ub_x86_find_opcode(const char *name) {
    static GHashTable *by_name;
    if (g_once_init_enter(&by_name))
        g_once_init_leave(&by_name, index_opcodes());
    return GPOINTER_TO_UINT(g_hash_table_lookup(by_name, name));
}

void ub_x86_prepare(void) {
    ub_x86_mc();
    ub_x86_mc_pc();
    ub_x86_find_opcode("");
}
