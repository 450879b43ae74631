/* An instruction of the program, with other operands. */
#include <string.h>

#include "patcher/x86/build.h"
#include "ubound/backports.h"

/* A non-temporal store would take its slot out of the cache. */
static void make_temporal(UbMcInst *inst) {
    static const char *const renames[][2] = {{"MOVNTPS", "MOVAPS"},  {"MOVNTPD", "MOVAPS"},
                                             {"MOVNTDQA", "MOVAPS"}, {"MOVNTDQ", "MOVAPS"},
                                             {"MOVNTI_64", "MOV64"}, {"MOVNTI", "MOV32"}};
    const char *original = ub_x86_opcode(inst)->name;
    for (size_t i = 0; strstr(original, "MOVNT") && i < G_N_ELEMENTS(renames); i++) {
        g_autoptr(GString) name = g_string_new(original);
        if (ub_string_replace(name, renames[i][0], renames[i][1], 1) &&
            ub_x86_find_opcode(name->str)) {
            inst->opcode = (uint16_t)ub_x86_find_opcode(name->str);
            return;
        }
    }
}

void ub_x86_emit_redirected(UbCode *code, const UbInstruction *instruction, UbPlace place,
                            UbRegister zeros) {
    UbMcInst inst = ub_x86_inst(instruction);
    int memory = ub_x86_opcode(&inst)->memory, index_width = 8;
    if (ub_has_trait(instruction, UB_TRAIT_GATHERS)) {
        index_width = ub_x86_register(inst.operands[memory + UB_X86_INDEX])->width;
        place.address.index = zeros;
    }
    ub_x86_set_memory(&inst, memory, &place, index_width);
    make_temporal(&inst);
    ub_x86_emit(code, &inst, &place);
}

/* %ah and its like cannot stand in an instruction that needs a REX prefix. */
static bool has_high_byte(const UbMcInst *inst) {
    for (int i = 0; i < inst->count; i++)
        if ((inst->is_register >> i & 1) && ub_x86_register(inst->operands[i])->is_high_byte)
            return true;
    return false;
}

bool ub_x86_emit_with_stand_in(UbCode *code, const UbInstruction *instruction,
                               UbRegister stand_in) {
    UbMcInst inst = ub_x86_inst(instruction);
    if (stand_in >= UB_X86_R8 && has_high_byte(&inst))
        return false;
    for (int i = 0; i < inst.count; i++)
        if ((inst.is_register >> i & 1) && ub_x86_register(inst.operands[i])->reg == UB_X86_RSP)
            inst.operands[i] =
                ub_x86_mc_register(stand_in, ub_x86_register(inst.operands[i])->width);
    UbPlace place = ub_place_of(instruction);
    place.address.base = place.address.base == UB_X86_RSP ? stand_in : place.address.base;
    ub_x86_emit(code, &inst, &place);
    return true;
}

/* Between registers these merge, or need a later extension, or do not exist. A whole move does. */
static const char *whole_move_for(const UbX86Opcode *opcode) {
    static const char *const stems[] = {"MOVSD", "MOVSS", "MOVQI", "MOVPQI", "LDDQU", NULL};
    bool is_vex = opcode->name[0] == 'V', is_evex = strchr(opcode->name, 'Z') != NULL;
    if (is_vex && !is_evex && g_str_has_prefix(opcode->stem, "VBROADCAST"))
        return strstr(opcode->name, "Yrm") ? "VMOVAPSYrr" : "VMOVAPSrr";
    g_autofree char *stem = g_strndup(opcode->stem + is_vex, strcspn(opcode->stem + is_vex, "Z"));
    if (!g_strv_contains(stems, stem))
        return NULL;
    return is_evex ? "VMOVAPSZ128rr" : is_vex ? "VMOVAPSrr" : "MOVAPSrr";
}

/* The operand letters follow the capitals and digits of a name: ADD32mi8, VADDPDZrmbk. */
static unsigned register_opcode(const UbX86Opcode *opcode) {
    const char *whole_move = whole_move_for(opcode);
    if (whole_move)
        return ub_x86_find_opcode(whole_move);
    g_autoptr(GString) name = g_string_new(opcode->name);
    const char *letter = strrchr(name->str, 'm');
    if (!letter)
        return 0;
    gssize at = letter - name->str;
    name->str[at] = 'r';
    if (letter[1] == 'b')
        g_string_erase(name, at + 1, 1);
    return ub_x86_find_opcode(name->str);
}

typedef struct {
    UbMcInst inst;
    UbMcDescription description;
    int first, count; /* the operands that take the register */
} RegisterForm;

static bool find_register_form(const UbInstruction *instruction, RegisterForm *form) {
    UbMcInst old = ub_x86_inst(instruction);
    make_temporal(&old);
    const UbX86Opcode *opcode = ub_x86_opcode(&old);
    *form =
        (RegisterForm){.inst.opcode = (uint16_t)register_opcode(opcode), .first = opcode->memory};
    if (!form->inst.opcode || has_high_byte(&old) ||
        ub_has_trait(instruction, UB_TRAIT_ATOMIC | UB_TRAIT_GATHERS))
        return false;
    ub_mc_describe(ub_x86_mc(), form->inst.opcode, &form->description);
    /* A result that was in memory may now be tied to a source. */
    form->count = 1 + (form->first == 0 && form->description.operands[1].tied_to == 0);
    for (int i = 0; i < old.count; i++) {
        for (int k = 0; i == form->first && k < form->count; k++)
            ub_x86_add_operand(&form->inst, 0, true);
        if (i < form->first || i >= form->first + UB_X86_PARTS)
            ub_x86_add_operand(&form->inst, old.operands[i], old.is_register >> i & 1);
    }
    return form->description.has_encoding && form->inst.count == form->description.operand_count;
}

UbRegisters ub_x86_register_form_takes(const UbInstruction *instruction) {
    RegisterForm form;
    if (!find_register_form(instruction, &form))
        return 0;
    int register_class = form.description.operands[form.first].register_class;
    if (ub_x86_class_width(register_class, UB_X86_RAX))
        return ub_x86_64.general;
    return ub_x86_class_width(register_class, UB_X86_XMM0) ? ub_x86_spare_vectors(0) : 0;
}

void ub_x86_emit_register_form(UbCode *code, const UbInstruction *instruction, UbRegister reg) {
    RegisterForm form;
    find_register_form(instruction, &form);
    int width = ub_x86_class_width(form.description.operands[form.first].register_class, reg);
    for (int k = 0; k < form.count; k++)
        form.inst.operands[form.first + k] = ub_x86_mc_register(reg, width);
    ub_x86_emit(code, &form.inst, NULL);
}
