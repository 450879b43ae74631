/* What the x86-64 files share: register numbers, and the facts of each opcode. */
#ifndef PATCHER_X86_X86_H
#define PATCHER_X86_X86_H

#include <glib.h>

#include "patcher/mc/mc.h"
#include "ubound/emit.h"

/* General registers are numbered as they are encoded. The carry is a register of its own
 * because inc and dec leave it alone; the whole x87 and MMX state is one. */
enum {
    UB_X86_RAX,
    UB_X86_RCX,
    UB_X86_RDX,
    UB_X86_RBX,
    UB_X86_RSP,
    UB_X86_RBP,
    UB_X86_RSI,
    UB_X86_RDI,
    UB_X86_R8,
    UB_X86_R9,
    UB_X86_R10,
    UB_X86_R11,
    UB_X86_XMM0 = 16,
    UB_X86_K0 = 48,
    UB_X86_CARRY = 56,
    UB_X86_OTHER_FLAGS,
    UB_X86_X87,
    UB_X86_FS,
    UB_X86_GS
};

#define UB_X86_BIT(reg) ((UbRegisters)1 << (reg))
#define UB_X86_MASKS (UB_X86_BIT(UB_X86_CARRY) - UB_X86_BIT(UB_X86_K0))
#define UB_X86_FLAGS (UB_X86_BIT(UB_X86_CARRY) | UB_X86_BIT(UB_X86_OTHER_FLAGS))

/* The parts of a memory operand, and prefix flags, as LLVM's X86BaseInfo.h has them. */
enum { UB_X86_BASE, UB_X86_SCALE, UB_X86_INDEX, UB_X86_DISPLACEMENT, UB_X86_SEGMENT, UB_X86_PARTS };
enum { UB_X86_PREFIX_LOCK = 1 << 4, UB_X86_PREFIX_NOTRACK = 1 << 5 };

typedef struct {
    UbRegister reg; /* UB_NO_REGISTER for one that the analysis does not follow */
    uint8_t width;
    bool is_high_byte, is_pc, is_flags;
    bool is_foreign; /* of an extension that ubound does not know */
} UbX86Register;

typedef enum {
    UB_X86_SAME_SOURCES_CANCEL = 1 << 0, /* xor %eax, %eax reads nothing */
    UB_X86_HAS_CONDITION = 1 << 1,       /* its last operand says which flags it reads */
    UB_X86_IS_PREFIX = 1 << 2,
    UB_X86_COMPUTES_ADDRESS = 1 << 3,
    UB_X86_SHIFTS = 1 << 4,
    UB_X86_STEPS = 1 << 5, /* the second source is an implied 1 */
    UB_X86_NEGATES = 1 << 6,
    UB_X86_KEEPS_CARRY = 1 << 7,
    UB_X86_KEEPS_OTHER_FLAGS = 1 << 8,
    UB_X86_IGNORES_REGISTERS = 1 << 9,
    UB_X86_HARMLESS = 1 << 10 /* whatever LLVM says of side effects and hidden accesses */
} UbX86Habit;

typedef struct {
    const char *name;
    const char *stem; /* the name up to its width and operand letters; interned */
    UbMcDescription description;
    int memory; /* the first part of the memory operand, or -1 */
    uint8_t access_width;
    unsigned traits, habits;
    UbFlow flow;
    UbHazard hazard;
    UbOperationKind operation;
    int stack_change;
    UbRegisters reads, writes, keeps; /* implicit ones */
} UbX86Opcode;

const UbMc *ub_x86_mc(void);

const UbX86Register *ub_x86_register(int64_t mc_register);

/* LLVM's number for one width of a register. */
unsigned ub_x86_mc_register(UbRegister reg, int width);
unsigned ub_x86_mc_pc(void);
unsigned ub_x86_mc_register_named(const char *name);

/* The width of the register that an operand of this class takes, or 0 if it takes no `reg`. */
int ub_x86_class_width(int register_class, UbRegister reg);

/* Returns 0 if LLVM has no opcode of that name. */
unsigned ub_x86_find_opcode(const char *name);

const UbX86Opcode *ub_x86_opcode(const UbMcInst *inst);

/* The instruction as LLVM has it, with a lock prefix joined to it. */

UbMcInst ub_x86_inst(const UbInstruction *instruction);

void ub_x86_describe_operation(const UbMcInst *inst, UbInstruction *out);

/* Of all lanes of a gather or scatter. */
int ub_x86_gathered_bytes(const UbInstruction *instruction);

/* The members of ub_x86_64. */
extern const UbElfConventions ub_x86_elf;
extern const UbTextConventions ub_x86_text;
void ub_x86_prepare(void);
void ub_x86_decode(const uint8_t *bytes, size_t size, uint64_t address, UbInstruction *out);
UbInstruction ub_x86_call_instruction(uint64_t target);
bool ub_x86_fuses_with_branch(const UbInstruction *instruction);
UbRegisters ub_x86_spare_vectors(UbRegisters used);
UbArithmetic ub_x86_arithmetic(const UbInstruction *instruction);
UbRegister ub_x86_debug_register(unsigned number);
uint64_t ub_x86_range_check(const UbInstruction *compare, const UbInstruction *branch,
                            bool is_taken);
char *ub_x86_instruction_text(const UbInstruction *instruction);
void ub_x86_append_op_text(GString *out, const UbOp *op, UbSyntax syntax,
                           const UbSymbolicOperands *symbolic);
void ub_x86_append_padding(GString *out, int size, bool is_executed);
bool ub_x86_field_is_immediate(const UbInstruction *instruction, int offset);
void ub_x86_emit_load(UbCode *code, UbRegister reg, int width, UbPlace from);
void ub_x86_emit_store(UbCode *code, UbPlace to, UbRegister reg, int width);
void ub_x86_emit_constant(UbCode *code, UbRegister reg, uint64_t value);
void ub_x86_emit_broadcast(UbCode *code, UbRegister vector, int width, UbPlace eight_bytes);
void ub_x86_emit_zero_vector(UbCode *code, UbRegister vector);
void ub_x86_emit_copy_vector(UbCode *code, UbRegister to, UbRegister from, int width);
void ub_x86_emit_reset(UbCode *code, UbRegister reg);
void ub_x86_emit_prefetch(UbCode *code, UbPlace place, bool to_store);
void ub_x86_emit_offset(UbCode *code, UbRegister to, UbRegister from, int32_t offset, int width);
void ub_x86_emit_barrier(UbCode *code);
void ub_x86_emit_open_frame(UbCode *code, const UbFrame *frame, UbRegister scratch);
void ub_x86_emit_close_frame(UbCode *code, const UbFrame *frame, UbRegister scratch);
void ub_x86_emit_restore_flags(UbCode *code, const UbFrame *frame);
int ub_x86_float_state_size(const UbFloatState *state);
void ub_x86_emit_quiet_float(UbCode *code, const UbFloatState *state, UbRegister scratch);
void ub_x86_emit_restore_float(UbCode *code, const UbFloatState *state);
void ub_x86_emit_jump(UbCode *code, int label);
void ub_x86_emit_branch(UbCode *code, const UbInstruction *branch, int label);
void ub_x86_emit_idle_branch(UbCode *code, int label);
int ub_x86_jump_size(const UbOp *jump, int64_t distance);
void ub_x86_emit_call(UbCode *code, int label);
void ub_x86_emit_return(UbCode *code, const UbInstruction *written);
void ub_x86_emit_library_call(UbCode *code, const UbInstruction *call);
void ub_x86_emit_bulk_call(UbCode *code, const UbInstruction *call, const UbBulkCells *cells);
UbRegister ub_x86_emit_errno_address(UbCode *code);
bool ub_x86_emit_with_fixed_stack(UbCode *code, const UbInstruction *instruction, int depth);
void ub_x86_emit_redirected(UbCode *code, const UbInstruction *instruction, UbPlace place,
                            UbRegister zeros);
bool ub_x86_emit_with_stand_in(UbCode *code, const UbInstruction *instruction, UbRegister stand_in);
UbRegisters ub_x86_register_form_takes(const UbInstruction *instruction);
void ub_x86_emit_register_form(UbCode *code, const UbInstruction *instruction, UbRegister reg);

#endif
