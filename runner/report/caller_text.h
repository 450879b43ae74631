/* The lines that say who calls an entry. */
#ifndef UBOUND_CALLER_TEXT_H
#define UBOUND_CALLER_TEXT_H

#include "ubound/result.h"

/* Each starts with `lead`. */
void ub_append_caller_lines(GString *out, const char *lead, const UbLoopResult *entry);

#endif
