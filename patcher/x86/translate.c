#include "ubound/translate.h"

#include <string.h>

#include "patcher/x86/build.h"

#define RCX REG(UB_X86_RCX, WORD)
#define RDX REG(UB_X86_RDX, WORD)

enum { WORD = 8 };

typedef struct {
    UbCode *code;
    const UbTranslationCells *cells;
    UbTranslation result;
} Translator;

UbReason ub_untranslatable(const UbInstruction *instruction) {
    if (instruction->hazard == UB_HAZARD_SYSTEM_CALL)
        return UB_REASON_SYSTEM_CALLS;
    if (instruction->hazard == UB_HAZARD_SPIN)
        return UB_REASON_SPINS;
    if (instruction->hazard == UB_HAZARD_UNDECODED || instruction->flow == UB_FLOW_STOP ||
        (instruction->flow == UB_FLOW_NEXT && instruction->target))
        return UB_REASON_UNDECODED;
    return instruction->memory.segment == UB_X86_GS ? UB_REASON_USES_GS : UB_REASON_NONE;
}

bool ub_describe_string(const UbInstruction *instruction, UbLoggedAccess *access) {
    enum { REPEAT_UNTIL_EQUAL = 0xf2, REPEAT = 0xf3 };
    if (instruction->hazard != UB_HAZARD_STRING)
        return false;
    UbMcInst inst = ub_x86_inst(instruction);
    const char *name = ub_x86_opcode(&inst)->name, *sizes = "BWLQ";
    const char *size = strchr(sizes, name[strlen(name) - 1]);
    *access = (UbLoggedAccess){
        UB_LOGGED_STRING,
        .width = size ? 1 << (size - sizes) : 1,
        .loads = !g_str_has_prefix(name, "STOS") && !g_str_has_prefix(name, "SCAS"),
        .stores = g_str_has_prefix(name, "STOS") || g_str_has_prefix(name, "MOVS"),
        .repeats = memchr(instruction->bytes, REPEAT, instruction->size - 1U) ||
                   memchr(instruction->bytes, REPEAT_UNTIL_EQUAL, instruction->size - 1U),
    };
    return true;
}

/* VPGATHERDQ: the letter after the verb sizes the indices, and the last one the elements. */
static void describe_gather(const UbInstruction *instruction, UbLoggedAccess *access) {
    UbMcInst inst = ub_x86_inst(instruction);
    const UbX86Opcode *opcode = ub_x86_opcode(&inst);
    const char *letters = strstr(opcode->stem, "ER") + strlen("ER");
    access->kind = UB_LOGGED_GATHER;
    access->index_width = letters[0] == 'Q' ? 8 : 4;
    access->width = letters[1] == 'Q' || (letters[1] == 'P' && letters[2] == 'D') ? 8 : 4;
    access->scale = instruction->memory.scale;
    access->lanes = MIN(ub_x86_register(inst.operands[opcode->memory + UB_X86_INDEX])->width /
                            access->index_width,
                        instruction->vector_width / access->width);
}

int ub_x86_gathered_bytes(const UbInstruction *instruction) {
    UbLoggedAccess access;
    describe_gather(instruction, &access);
    return access.lanes * access.width;
}

static bool describe_access(const UbInstruction *instruction, UbLoggedAccess *access) {
    if (ub_describe_string(instruction, access))
        return true;
    *access = (UbLoggedAccess){UB_LOGGED_ADDRESS, .width = instruction->access_width,
                               .loads = ub_has_trait(instruction, UB_TRAIT_LOADS),
                               .stores = ub_has_trait(instruction, UB_TRAIT_STORES),
                               .is_thread_local = instruction->memory.segment == UB_X86_FS};
    if (ub_has_trait(instruction, UB_TRAIT_PREFETCHES)) {
        access->width = 1;
        access->loads = access->prefetches = true;
        access->stores = false;
        return true;
    }
    if (ub_has_trait(instruction, UB_TRAIT_GATHERS))
        describe_gather(instruction, access);
    return instruction->access_width && (access->loads || access->stores);
}

static int words_of(const UbLoggedAccess *access) {
    enum { STRING_WORDS = 3, VECTOR_WORDS = 8 };
    return access->kind == UB_LOGGED_GATHER   ? 1 + VECTOR_WORDS
           : access->kind == UB_LOGGED_STRING ? STRING_WORDS
                                              : 1;
}

static UbPlace scratch(const Translator *translator, int index) {
    return ub_place_of_thread(translator->cells->scratch + index * WORD);
}

static UbPlace log_word(const Translator *translator, int word) {
    return ub_place_at(UB_X86_RDX, (int64_t)(word - translator->result.words) * WORD);
}

static void load_address(UbCode *code, const UbInstruction *instruction) {
    UbPlace place = {instruction->memory, NULL};
    place.address.segment = UB_NO_REGISTER;
    if (ub_has_trait(instruction, UB_TRAIT_GATHERS))
        place.address = ub_place_at(place.address.base, place.address.displacement).address;
    if (ub_has_trait(instruction, UB_TRAIT_PC_RELATIVE))
        ub_x86_emit_constant(code, UB_X86_RCX, (uint64_t)place.address.displacement);
    else
        EMIT(code, "LEA64r", RCX, MEM(place));
}

static void log_access(Translator *translator, const UbInstruction *instruction,
                       const UbLoggedAccess *access) {
    UbCode *code = translator->code;
    ub_x86_emit_store(code, scratch(translator, 0), UB_X86_RCX, WORD);
    ub_x86_emit_store(code, scratch(translator, 1), UB_X86_RDX, WORD);
    if (access->kind != UB_LOGGED_STRING)
        load_address(code, instruction);
    ub_x86_emit_load(code, UB_X86_RDX, WORD, ub_place_of_thread(translator->cells->log));
    if (access->kind == UB_LOGGED_STRING) {
        ub_x86_emit_store(code, log_word(translator, access->word), UB_X86_RSI, WORD);
        ub_x86_emit_store(code, log_word(translator, access->word + 1), UB_X86_RDI, WORD);
    }
    ub_x86_emit_store(code,
                      log_word(translator, access->word + 2 * (access->kind == UB_LOGGED_STRING)),
                      UB_X86_RCX, WORD);
    if (access->kind == UB_LOGGED_GATHER)
        ub_x86_emit_store(code, log_word(translator, access->word + 1), instruction->memory.index,
                          MAX(16, access->lanes * access->index_width));
    ub_x86_emit_load(code, UB_X86_RCX, WORD, scratch(translator, 0));
    ub_x86_emit_load(code, UB_X86_RDX, WORD, scratch(translator, 1));
}

/* The copy is too far from the original for a PC-relative operand. */
static void emit_work(Translator *translator, const UbInstruction *instruction) {
    UbCode *code = translator->code;
    if (!ub_has_trait(instruction, UB_TRAIT_PC_RELATIVE)) {
        ub_emit_copy(code, instruction);
        return;
    }
    UbRegisters free = ub_x86_64.general & ~UB_X86_BIT(UB_X86_RSP) &
                       ~(ub_input_registers(instruction) | instruction->writes);
    UbRegister base = ub_take_register(&free);
    ub_x86_emit_store(code, scratch(translator, 0), base, WORD);
    ub_x86_emit_constant(code, base, (uint64_t)instruction->memory.displacement);
    ub_x86_emit_redirected(code, instruction, ub_place_at(base, 0), UB_NO_REGISTER);
    ub_x86_emit_load(code, base, WORD, scratch(translator, 0));
}

static void load_target(Translator *translator, const UbInstruction *jump) {
    UbCode *code = translator->code;
    UbMcInst inst = ub_x86_inst(jump);
    ub_x86_emit_store(code, scratch(translator, 0), UB_X86_RCX, WORD);
    if (jump->flow == UB_FLOW_RETURN) {
        EMIT(code, "POP64r", RCX);
    } else if (jump->access_width) {
        UbPlace target = ub_place_at(UB_X86_RCX, 0);
        target.address.segment = jump->memory.segment;
        load_address(code, jump);
        ub_x86_emit_load(code, UB_X86_RCX, WORD, target);
    } else if (inst.is_register & 1) {
        EMIT(code, "MOV64rr", RCX, REG(ub_x86_register(inst.operands[0])->reg, WORD));
    } else {
        ub_x86_emit_constant(code, UB_X86_RCX, jump->target);
    }
}

static void go_to(Translator *translator, uint64_t address) {
    ub_x86_emit_store(translator->code, scratch(translator, 0), UB_X86_RCX, WORD);
    ub_x86_emit_constant(translator->code, UB_X86_RCX, address);
    ub_emit_jump_through(translator->code, ub_place_of_thread(translator->cells->dispatcher));
}

static void emit_ending(Translator *translator, const UbInstruction *last) {
    UbCode *code = translator->code;
    if (last->flow == UB_FLOW_NEXT) {
        go_to(translator, ub_instruction_end(last));
        return;
    }
    if (last->flow == UB_FLOW_BRANCH) {
        int taken = ub_code_new_label(code);
        ub_x86_emit_branch(code, last, taken);
        go_to(translator, ub_instruction_end(last));
        ub_code_place_label(code, taken);
        go_to(translator, last->target);
        return;
    }
    load_target(translator, last);
    if (last->flow == UB_FLOW_CALL) {
        ub_x86_emit_store(code, scratch(translator, 1), UB_X86_RDX, WORD);
        ub_x86_emit_constant(code, UB_X86_RDX, ub_instruction_end(last));
        EMIT(code, "PUSH64r", RDX);
        ub_x86_emit_load(code, UB_X86_RDX, WORD, scratch(translator, 1));
    }
    ub_emit_jump_through(code, ub_place_of_thread(translator->cells->dispatcher));
}

UbTranslation ub_translate(const UbInstruction *instructions, int count,
                           const UbTranslationCells *cells) {
    g_autoptr(UbCode) code = ub_code_new(NULL);
    code->clears_upper = true;
    GArray *accesses = g_array_new(false, false, sizeof(UbLoggedAccess));
    Translator translator = {code, cells, .result.accesses = accesses};
    for (int i = 0; i < count; i++) {
        UbLoggedAccess access;
        if (!describe_access(&instructions[i], &access))
            continue;
        access.site = instructions[i].address;
        access.word = translator.result.words;
        translator.result.words += words_of(&access);
        g_array_append_val(accesses, access);
    }
    for (guint i = 0, a = 0; i < (guint)count; i++) {
        if (a < accesses->len &&
            g_array_index(accesses, UbLoggedAccess, a).site == instructions[i].address)
            log_access(&translator, &instructions[i],
                       &g_array_index(accesses, UbLoggedAccess, a++));
        if (instructions[i].flow == UB_FLOW_NEXT)
            emit_work(&translator, &instructions[i]);
    }
    emit_ending(&translator, &instructions[count - 1]);
    ub_code_lay_out(code, NULL);
    translator.result.bytes = g_byte_array_set_size(g_byte_array_new(), (guint)code->size);
    ub_code_link(code, 0, 0, translator.result.bytes->data);
    return translator.result;
}
