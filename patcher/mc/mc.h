/* LLVM MC behind a small C interface. It reports what LLVM says and holds no policy. */
#ifndef PATCHER_MC_MC_H
#define PATCHER_MC_MC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { UB_MC_MAX_OPERANDS = 10, UB_MC_MAX_BYTES = 24, UB_MC_MAX_TEXT = 160 };

/* What the printer writes in the place of a symbolic operand. */
#define UB_MC_PLACEHOLDER "UBOUND_OPERAND"

typedef struct UbMc UbMc;

typedef struct {
    uint16_t opcode;
    uint16_t prefixes;
    uint16_t is_register; /* a bit for each operand; the others are immediates */
    uint8_t count;
    int64_t operands[UB_MC_MAX_OPERANDS];
} UbMcInst;

typedef struct {
    bool is_memory; /* a part of a memory operand */
    bool is_pc_relative;
    int tied_to;        /* an earlier operand that is the same register, or -1 */
    int register_class; /* or -1 */
} UbMcOperandInfo;

typedef struct {
    bool may_load, may_store, may_raise_float_exception, has_side_effects;
    bool is_call, is_return, is_branch, is_conditional, is_indirect, is_trap, is_compare;
    bool has_encoding;
    int operand_count, result_count;
    UbMcOperandInfo operands[UB_MC_MAX_OPERANDS];
    const uint16_t *implicit_reads, *implicit_writes;
    int implicit_read_count, implicit_write_count;
} UbMcDescription;

typedef enum { UB_MC_X86_64, UB_MC_AARCH64 } UbMcTarget;

/* For one thread at a time. Names and descriptions outlive it. */
UbMc *ub_mc_new(UbMcTarget wanted);
void ub_mc_free(UbMc *mc);

/* Returns the instruction's size, or 0 if the bytes are none. */
size_t ub_mc_decode(const UbMc *mc, const uint8_t *bytes, size_t size, UbMcInst *inst);

/* Validates nothing, and writes zeros for a branch's displacement. */
size_t ub_mc_encode(const UbMc *mc, const UbMcInst *inst, uint8_t bytes[UB_MC_MAX_BYTES]);

/* Reads one AArch64 instruction without symbols. False if the text is none. */
bool ub_mc_parse(const UbMc *mc, const char *text, UbMcInst *inst);

/* `symbolic` has a bit for each operand to print as UB_MC_PLACEHOLDER. */
void ub_mc_print(const UbMc *mc, const UbMcInst *inst, bool intel, unsigned symbolic,
                 char text[UB_MC_MAX_TEXT]);

unsigned ub_mc_opcode_count(const UbMc *mc);
const char *ub_mc_opcode_name(const UbMc *mc, unsigned opcode);
void ub_mc_describe(const UbMc *mc, unsigned opcode, UbMcDescription *description);

/* Register 0 is no register. */
unsigned ub_mc_register_count(const UbMc *mc);
const char *ub_mc_register_name(const UbMc *mc, unsigned reg);
unsigned ub_mc_register_encoding(const UbMc *mc, unsigned reg);

/* Returns -1 for an unknown name. */
int ub_mc_register_class(const UbMc *mc, const char *name);
bool ub_mc_class_contains(const UbMc *mc, int register_class, unsigned reg);

#ifdef __cplusplus
}
#endif
#endif
