/* Opening a file that the user named, whatever it turns out to be. */
#ifndef PATCHER_OBJECT_INPUT_H
#define PATCHER_OBJECT_INPUT_H

#include <stdint.h>

#include "ubound/error.h"

/* Ends a complaint about code for another processor. */
#define UB_ONLY_THESE_TARGETS "; only x86-64 and AArch64 are supported"

/* Opens a regular file that is neither empty nor above the limit, and never blocks on a FIFO.
 * Messages call it `name`. Returns a descriptor that the caller closes, or -1. */
int ub_input_open(const char *path, const char *name, uint64_t limit_mib, GError **error);

/* What the first bytes show the file to be, where that is a binary format other than ELF: the
 * rest of a sentence that starts with the file's name. Otherwise NULL. */
const char *ub_input_foreign_format(const char *bytes, size_t size);

bool ub_input_is_elf(const char *bytes, size_t size);

#endif
