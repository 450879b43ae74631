/* Builds instructions from the names of LLVM's opcodes. */
#ifndef PATCHER_X86_BUILD_H
#define PATCHER_X86_BUILD_H

#include "patcher/x86/x86.h"
#include "ubound/emit.h"

typedef struct {
    enum { UB_X86_END, UB_X86_REGISTER, UB_X86_IMMEDIATE, UB_X86_MEMORY } kind;
    int64_t value;
    UbPlace place;
} UbX86Operand;

#define REG(reg, width)                                                                            \
    { UB_X86_REGISTER, .value = ub_x86_mc_register(reg, width) }
#define IMM(number)                                                                                \
    { UB_X86_IMMEDIATE, .value = (int64_t)(number) }
#define MEM(where)                                                                                 \
    { UB_X86_MEMORY, .place = (where) }
#define NO_OPERANDS                                                                                \
    { UB_X86_END, .value = 0 }

/* Operands are in LLVM's order: results first, and a tied one twice. */
#define EMIT(code, name, ...)                                                                      \
    ub_x86_emit_named(code, name, (const UbX86Operand[]){__VA_ARGS__, NO_OPERANDS})

UbOp *ub_x86_emit_named(UbCode *code, const char *name, const UbX86Operand *operands);

/* `place` is what its memory operand was set to, or NULL. */
UbOp *ub_x86_emit(UbCode *code, const UbMcInst *inst, const UbPlace *place);

/* On a condition code. */
void ub_x86_emit_branch_on(UbCode *code, int condition, int label);

void ub_x86_add_operand(UbMcInst *inst, int64_t value, bool is_register);

/* A vector index has `index_width`. */
void ub_x86_set_memory(UbMcInst *inst, int first, const UbPlace *place, int index_width);

#endif
