/* What the AArch64 files share. LLVM has hundreds of opcodes for loads and stores and does not say
 * which operands form an address, but their text is regular. So an instruction is read from what
 * LLVM prints, and a new one is written as text for LLVM to encode. */
#ifndef PATCHER_AARCH64_AARCH64_H
#define PATCHER_AARCH64_AARCH64_H

#include "patcher/mc/mc.h"
#include "ubound/target.h"

/* UB_A64_GRANULES stands for the length of a scalable vector, in units of 16 bytes. */
enum {
    UB_A64_FP = 29,
    UB_A64_LR,
    UB_A64_SP,
    UB_A64_V0,
    UB_A64_P0 = 64,
    UB_A64_FLAGS = 80,
    UB_A64_GRANULES
};
enum {
    UB_A64_SIZE = 4,
    UB_A64_GRANULE = 16,
    UB_A64_LONGEST_VECTOR = 256,
    UB_A64_MOST_OPERANDS = 6
};

#define UB_A64_BIT(reg) ((UbRegisters)1 << (reg))

typedef struct {
    const char *items[UB_A64_MOST_OPERANDS + 1]; /* "" beyond the count */
    int count;
    char letters[UB_MC_MAX_TEXT];
} UbA64List;

typedef struct {
    UbMcInst inst;
    char mnemonic[16];
    UbA64List operands;
    int memory;      /* the operand in brackets, or UB_NONE */
    UbA64List parts; /* of that operand */
} UbA64Text;

/* text.c */
const UbMc *ub_a64_mc(void);
/* False if the bytes are no instruction. */
bool ub_a64_read(const uint8_t *bytes, UbA64Text *text);
/* Whether the mnemonic is one of those words, each between blanks. */
bool ub_a64_is(const UbA64Text *text, const char *mnemonics);
/* Of a name in either case; the first of a list. UB_NO_REGISTER for the zero register too. */
UbRegister ub_a64_register(const char *operand);
/* The number after the operand's #, or 0. */
int64_t ub_a64_number(const char *operand);
/* The bytes of b, h, s, w, d, x or q; 0 for another letter. */
int ub_a64_letter_size(char letter);

typedef struct {
    char letters[8];
} UbA64Name;

/* A vector of more than 16 bytes is a scalable one. */
UbA64Name ub_a64_name(UbRegister reg, int width);

#define X(reg) (ub_a64_name(reg, sizeof(uint64_t)).letters)

/* False if the text is no instruction. */
bool ub_a64_encode(const char *text, uint8_t bytes[UB_A64_SIZE]);

/* Text that is no instruction gives bytes that are none, which the twin's check finds. */
G_GNUC_PRINTF(2, 3) UbOp *ub_a64_emit(UbCode *code, const char *format, ...);

/* accesses.c */
void ub_a64_describe_access(const UbA64Text *text, UbInstruction *out);

/* operations.c */
void ub_a64_describe_operation(const UbA64Text *text, UbInstruction *out);

/* places.c. These take a register that is not in `busy`, and give it back. */
UbRegister ub_a64_push_register(UbCode *code, UbRegisters busy);
void ub_a64_pop_register(UbCode *code, UbRegister reg);

/* An access without its address. */
typedef struct {
    char head[UB_MC_MAX_TEXT]; /* up to its memory operand */
    char index[32];            /* of a gather, with its comma */
    UbRegisters busy;
} UbA64Access;

/* Whether one instruction does it. */
bool ub_a64_is_encodable(const UbA64Access *access, UbPlace place);
void ub_a64_emit_access(UbCode *code, const UbA64Access *access, UbPlace place);

/* The members of ub_aarch64. */
extern const UbElfConventions ub_a64_elf;
extern const UbTextConventions ub_a64_text;
void ub_a64_prepare(void);
void ub_a64_decode(const uint8_t *bytes, size_t size, uint64_t address, UbInstruction *out);
UbInstruction ub_a64_write_back_of(const UbInstruction *access);
UbInstruction ub_a64_call_instruction(uint64_t target);
UbRegisters ub_a64_spare_vectors(UbRegisters used);
UbArithmetic ub_a64_arithmetic(const UbInstruction *instruction);
UbRegister ub_a64_debug_register(unsigned number);
uint64_t ub_a64_range_check(const UbInstruction *compare, const UbInstruction *branch,
                            bool is_taken);
char *ub_a64_instruction_text(const UbInstruction *instruction);
void ub_a64_append_op_text(GString *out, const UbOp *op, UbSyntax syntax,
                           const UbSymbolicOperands *symbolic);
void ub_a64_append_padding(GString *out, int size, bool is_executed);
bool ub_a64_field_is_immediate(const UbInstruction *instruction, int offset);
void ub_a64_emit_load(UbCode *code, UbRegister reg, int width, UbPlace from);
void ub_a64_emit_store(UbCode *code, UbPlace to, UbRegister reg, int width);
void ub_a64_emit_constant(UbCode *code, UbRegister reg, uint64_t value);
void ub_a64_emit_broadcast(UbCode *code, UbRegister vector, int width, UbPlace eight_bytes);
void ub_a64_emit_zero_vector(UbCode *code, UbRegister vector);
void ub_a64_emit_copy_vector(UbCode *code, UbRegister to, UbRegister from, int width);
void ub_a64_emit_reset(UbCode *code, UbRegister reg);
void ub_a64_emit_prefetch(UbCode *code, UbPlace place, bool to_store);
void ub_a64_emit_offset(UbCode *code, UbRegister to, UbRegister from, int32_t offset, int width);
void ub_a64_emit_far_address(UbCode *code, UbRegister reg, uint64_t address);
void ub_a64_emit_barrier(UbCode *code);
void ub_a64_emit_open_frame(UbCode *code, const UbFrame *frame, UbRegister scratch);
void ub_a64_emit_close_frame(UbCode *code, const UbFrame *frame, UbRegister scratch);
void ub_a64_emit_restore_flags(UbCode *code, const UbFrame *frame);
int ub_a64_float_state_size(const UbFloatState *state);
void ub_a64_emit_quiet_float(UbCode *code, const UbFloatState *state, UbRegister scratch);
void ub_a64_emit_restore_float(UbCode *code, const UbFloatState *state);
void ub_a64_emit_jump(UbCode *code, int label);
void ub_a64_emit_branch(UbCode *code, const UbInstruction *branch, int label);
void ub_a64_emit_idle_branch(UbCode *code, int label);
void ub_a64_emit_landing(UbCode *code);
int ub_a64_jump_size(const UbOp *jump, int64_t distance);
void ub_a64_emit_call(UbCode *code, int label);
void ub_a64_emit_return(UbCode *code, const UbInstruction *written);
void ub_a64_emit_library_call(UbCode *code, const UbInstruction *call);
void ub_a64_emit_bulk_call(UbCode *code, const UbInstruction *call, const UbBulkCells *cells);
UbRegister ub_a64_emit_errno_address(UbCode *code);
bool ub_a64_emit_with_fixed_stack(UbCode *code, const UbInstruction *instruction, int depth);
void ub_a64_emit_unchanged(UbCode *code, const UbInstruction *instruction);
void ub_a64_emit_redirected(UbCode *code, const UbInstruction *instruction, UbPlace place,
                            UbRegister zeros);
bool ub_a64_reaches(const UbInstruction *instruction, UbPlace place);
bool ub_a64_emit_with_stand_in(UbCode *code, const UbInstruction *instruction, UbRegister stand_in);
UbRegisters ub_a64_register_form_takes(const UbInstruction *instruction);
void ub_a64_emit_register_form(UbCode *code, const UbInstruction *instruction, UbRegister reg);

#endif
