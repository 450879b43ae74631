/* Recognises what people bring instead of assembly for a target, so that the error can name it. */
#ifndef PATCHER_TEXT_FOREIGN_H
#define PATCHER_TEXT_FOREIGN_H

#include "ubound/error.h"
#include "ubound/target.h"

/* Fails unless the bytes could be assembly text at all. */
bool ub_check_is_text(const char *path, const GString *bytes, GError **error);

/* For text that no assembler took: the rest of a sentence that starts with the file's name and
 * says what it is instead. NULL if it seems to be the right kind with a mistake in it. */
const char *ub_foreign_text_complaint(const char *text);

/* 32-bit code may well assemble as 64-bit code, with another meaning. `pieces` holds UbPiece. */
bool ub_check_is_64_bit(const char *path, const char *text, const GArray *pieces, GError **error);

/* By its first line that only one target has; NULL if there is none. */
const UbTarget *ub_target_of_text(const GString *text);

/* Whether it seems to be in Intel syntax, without saying so. */
bool ub_lacks_intel_directive(const char *text);

#endif
