/* Maps LLVM's registers, one for each width, to ours and back, by asking for their classes. */
#include <string.h>

#include "patcher/x86/x86.h"

static const struct {
    const char *name;
    UbRegister first;
    uint8_t count, width;
} classes[] = {
    {"GR8", UB_X86_RAX, 16, 1},      {"GR16", UB_X86_RAX, 16, 2},
    {"GR32", UB_X86_RAX, 16, 4},     {"GR64", UB_X86_RAX, 16, 8},
    {"VR128X", UB_X86_XMM0, 32, 16}, {"VR256X", UB_X86_XMM0, 32, 32},
    {"VR512", UB_X86_XMM0, 32, 64},  {"VK64", UB_X86_K0, 8, 8},
    {"RST", UB_X86_X87, 1, 10},      {"VR64", UB_X86_X87, 1, 8},
};

static const struct {
    const char *name;
    UbX86Register facts;
} named[] = {
    {"AH", {UB_X86_RAX, 1, .is_high_byte = true}},
    {"CH", {UB_X86_RCX, 1, .is_high_byte = true}},
    {"DH", {UB_X86_RDX, 1, .is_high_byte = true}},
    {"BH", {UB_X86_RBX, 1, .is_high_byte = true}},
    {"RIP", {UB_NO_REGISTER, 8, .is_pc = true}},
    {"EFLAGS", {UB_NO_REGISTER, .is_flags = true}},
    {"FPSW", {.reg = UB_X86_X87}},
    {"FPCW", {.reg = UB_X86_X87}},
    {"FS", {.reg = UB_X86_FS}},
    {"GS", {.reg = UB_X86_GS}},
    {"CS", {.reg = UB_NO_REGISTER}},
    {"DS", {.reg = UB_NO_REGISTER}},
    {"ES", {.reg = UB_NO_REGISTER}},
    {"SS", {.reg = UB_NO_REGISTER}},
    {"RIZ", {UB_NO_REGISTER, .width = 8}},
    {"MXCSR", {.reg = UB_NO_REGISTER}},
    {"SSP", {.reg = UB_NO_REGISTER}},
};

enum { WIDTH_COUNT = 7 }; /* powers of two up to 64 */

typedef struct {
    UbX86Register *facts;
    unsigned pc;
    uint16_t by_width[UB_REGISTER_COUNT][WIDTH_COUNT];
} Registers;

static bool look_up_by_name(const char *name, UbX86Register *facts) {
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (strcmp(named[i].name, name) == 0) {
            *facts = named[i].facts;
            return true;
        }
    return false;
}

static Registers *learn_registers(void) {
    Registers *all = g_new0(Registers, 1);
    const UbMc *mc = ub_x86_mc();
    int class_ids[G_N_ELEMENTS(classes)];
    for (size_t c = 0; c < G_N_ELEMENTS(classes); c++)
        class_ids[c] = ub_mc_register_class(mc, classes[c].name);

    unsigned count = ub_mc_register_count(mc);
    all->facts = g_new0(UbX86Register, count);
    all->facts[0].reg = UB_NO_REGISTER;
    for (unsigned r = 1; r < count; r++) {
        all->facts[r] = (UbX86Register){UB_NO_REGISTER, .is_foreign = true};
        if (look_up_by_name(ub_mc_register_name(mc, r), &all->facts[r])) {
            all->pc = all->facts[r].is_pc ? r : all->pc;
            continue;
        }
        for (size_t c = 0; c < G_N_ELEMENTS(classes); c++) {
            unsigned number = classes[c].count == 1 ? 0 : ub_mc_register_encoding(mc, r);
            if (number >= classes[c].count || !ub_mc_class_contains(mc, class_ids[c], r))
                continue;
            UbRegister reg = (UbRegister)(classes[c].first + number);
            all->facts[r] = (UbX86Register){reg, .width = classes[c].width};
            all->by_width[reg][__builtin_ctz(classes[c].width)] = (uint16_t)r;
        }
    }
    return all;
}

static const Registers *registers(void) {
    static Registers *learnt;
    if (g_once_init_enter(&learnt))
        g_once_init_leave(&learnt, learn_registers());
    return learnt;
}

UbRegisters ub_x86_spare_vectors(UbRegisters used) {
    return (UB_X86_BIT(UB_X86_XMM0 + 16) - UB_X86_BIT(UB_X86_XMM0)) & ~used;
}

UbRegister ub_x86_debug_register(unsigned number) {
    static const UbRegister reordered[] = {UB_X86_RAX, UB_X86_RDX, UB_X86_RCX, UB_X86_RBX,
                                           UB_X86_RSI, UB_X86_RDI, UB_X86_RBP, UB_X86_RSP};
    if (number < G_N_ELEMENTS(reordered))
        return reordered[number];
    return number < UB_X86_XMM0 ? (UbRegister)number : UB_NO_REGISTER;
}

/* LLVM's encoder and printers have state, so each thread has its own. */
const UbMc *ub_x86_mc(void) {
    static GPrivate of_thread = G_PRIVATE_INIT((GDestroyNotify)ub_mc_free);
    static _Thread_local UbMc *mc; /* the same, and faster to reach */
    if (!mc)
        g_private_set(&of_thread, mc = ub_mc_new(UB_MC_X86_64));
    return mc;
}

const UbX86Register *ub_x86_register(int64_t mc_register) {
    return &registers()->facts[mc_register];
}

unsigned ub_x86_mc_register(UbRegister reg, int width) {
    if (reg == UB_X86_FS || reg == UB_X86_GS)
        return ub_x86_mc_register_named(reg == UB_X86_FS ? "FS" : "GS");
    return reg == UB_NO_REGISTER ? 0 : registers()->by_width[reg][__builtin_ctz((unsigned)width)];
}

unsigned ub_x86_mc_pc(void) {
    return registers()->pc;
}

unsigned ub_x86_mc_register_named(const char *name) {
    unsigned r = 1;
    while (strcmp(ub_mc_register_name(ub_x86_mc(), r), name) != 0)
        r++;
    return r;
}

int ub_x86_class_width(int register_class, UbRegister reg) {
    for (int i = 0; register_class >= 0 && i < WIDTH_COUNT; i++)
        if (ub_mc_class_contains(ub_x86_mc(), register_class, registers()->by_width[reg][i]))
            return 1 << i;
    return 0;
}
