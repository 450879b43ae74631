/* What `ubound patch` tells the user. */
#ifndef UBOUND_SUMMARY_H
#define UBOUND_SUMMARY_H

#include "ubound/patch.h"

/* The caller frees it. */
GString *ub_patch_summary(const UbPatch *patch, const UbPatchOptions *options, const char *input,
                          const char *output);

#endif
