/* How much floating-point work an instruction does, which only its opcode's name tells. */
#include <string.h>

#include "patcher/x86/x86.h"

/* Longer ones come ahead of their prefixes. */
static const char *const operations[] = {
    "ADDSUB", "ADD", "SUB",    "MUL",    "DIV",      "SQRT",     "MIN",   "MAX",  "HADD",
    "HSUB",   "DP",  "FNMADD", "FNMSUB", "FMADDSUB", "FMSUBADD", "FMADD", "FMSUB"};

/* Of a format such as PD or SS. */
static int size_of_format(const char *format) {
    if (format[0] != 'P' && format[0] != 'S')
        return 0;
    return format[1] == 'D' ? 8 : format[1] == 'S' ? 4 : format[1] == 'H' ? 2 : 0;
}

UbArithmetic ub_x86_arithmetic(const UbInstruction *instruction) {
    if (!instruction->vector_width && !ub_has_trait(instruction, UB_TRAIT_FLOAT))
        return (UbArithmetic){0};
    UbMcInst inst = ub_x86_inst(instruction);
    const char *name = ub_x86_opcode(&inst)->name;
    name += name[0] == 'V';
    if (g_str_has_prefix(name, "CVT")) {
        const char *source = name + strlen("CVT") + g_str_has_prefix(name, "CVTT");
        return (UbArithmetic){0, g_str_has_prefix(source, "DQ") ? 4 : size_of_format(source)};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        if (!g_str_has_prefix(name, operations[i]))
            continue;
        if (instruction->writes & ub_x86_64.float_stack)
            return (UbArithmetic){1, instruction->access_width};
        const char *format = name + strlen(operations[i]);
        format += strspn(format, "C123");
        int size = size_of_format(format);
        if (size)
            return (UbArithmetic){format[0] == 'P' ? instruction->vector_width / size : 1, size};
    }
    return (UbArithmetic){0};
}
