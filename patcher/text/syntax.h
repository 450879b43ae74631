/* An op as assembly text. patcher/x86 implements this. */
#ifndef PATCHER_TEXT_SYNTAX_H
#define PATCHER_TEXT_SYNTAX_H

#include "ubound/code.h"
#include "ubound/source.h"

/* Expressions to write in the place of numbers; NULL keeps the number. */
typedef struct {
    const char *displacement, *immediate, *target;
} UbSymbolicOperands;

/* Without indentation or line end. */
void ub_append_op_text(GString *out, const UbOp *op, UbSyntax syntax,
                       const UbSymbolicOperands *symbolic);

/* Whether the field at that byte of the instruction is an immediate, or else a displacement. */
bool ub_field_is_immediate(const UbInstruction *instruction, int offset);

/* Lines that hide the return address from an unwinder, and that show it again. */
extern const char ub_unwinding_stops[], ub_unwinding_resumes[];

/* A no-operation of one byte. */
extern const char ub_padding_byte[];

/* The code that analysers take for the ends of a region. */
enum { UB_MARKER_SIZE = 8 };
extern const uint8_t ub_start_marker[UB_MARKER_SIZE], ub_end_marker[UB_MARKER_SIZE];

#endif
