/* What differs between the processors that ubound itself runs on. Files whose names end in _x86 or
 * _aarch64 are built only there. */
#ifndef UBOUND_HOST_H
#define UBOUND_HOST_H

#include "ubound/error.h"

/* UB_HAS_RUN: it can change a running program, and finish a system call that a stop has cut. */
#ifdef __aarch64__
enum {
    UB_HAS_RUN = false,
    UB_DWARF_FRAME_POINTER = 29,
    UB_DWARF_STACK_POINTER = 31,
    UB_DWARF_PC = 32
};
#else
enum {
    UB_HAS_RUN = true,
    UB_DWARF_FRAME_POINTER = 6,
    UB_DWARF_STACK_POINTER = 7,
    UB_DWARF_PC = 16
};
#endif

static inline bool ub_refuse_without_run(const char *command, GError **error) {
    return ub_fail(error, UB_ERROR_INPUT,
                   "'ubound %s' is x86-64 only for now; use 'ubound patch' and 'ubound compare'",
                   command);
}

#endif
