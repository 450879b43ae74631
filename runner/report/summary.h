/* What `ubound patch` tells the user. */
#ifndef UBOUND_SUMMARY_H
#define UBOUND_SUMMARY_H

#include "ubound/patch.h"

/* For an array of UbPatch, and the names of their files. The caller frees it. */
GString *ub_patch_summary(const GPtrArray *patches, const UbPatchOptions *options,
                          char *const *inputs, char *const *outputs);

#endif
