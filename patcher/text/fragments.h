/* What is missing from a piece of a function that was cut out of a larger file. */
#ifndef PATCHER_TEXT_FRAGMENTS_H
#define PATCHER_TEXT_FRAGMENTS_H

#include "ubound/function.h"
#include "ubound/source.h"

/* A sentence on its first jump to a label that the text lacks, or NULL. The caller frees it. */
char *ub_describe_missing_label(const UbSource *source, const UbFunction *function);

#endif
