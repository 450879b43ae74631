/* The GNU tools for ub_target, which may not be the host. */
#ifndef PATCHER_TEXT_BINUTILS_H
#define PATCHER_TEXT_BINUTILS_H

#include "ubound/target.h"

/* The command for "as" or "ld". The caller frees it. */
static inline char *ub_gnu_tool(const char *name) {
    return ub_target == ub_host ? g_strdup(name) : g_strconcat(ub_target->triple, "-", name, NULL);
}

#endif
