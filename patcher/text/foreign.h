/* Recognises what people bring instead of x86-64 assembly, so that the error can name it. */
#ifndef PATCHER_TEXT_FOREIGN_H
#define PATCHER_TEXT_FOREIGN_H

#include "ubound/error.h"

/* Fails unless the bytes could be assembly text at all. */
bool ub_check_is_text(const char *path, const GString *bytes, GError **error);

/* For text that no assembler took: the rest of a sentence that starts with the file's name and
 * says what it is instead. NULL if it seems to be x86-64 assembly with a mistake in it. */
const char *ub_foreign_text_complaint(const char *text);

/* 32-bit code may well assemble as 64-bit code, with another meaning. `pieces` holds UbPiece. */
bool ub_check_is_64_bit(const char *path, const char *text, const GArray *pieces, GError **error);

/* Whether it seems to be in Intel syntax, without saying so. */
bool ub_lacks_intel_directive(const char *text);

#endif
