/* Gives the loops of an assembly file their twins, and says what became of each. */
#ifndef UBOUND_PATCH_H
#define UBOUND_PATCH_H

#include "ubound/selection.h"
#include "ubound/source.h"
#include "ubound/twin.h"
#include "ubound/twin_symbol.h"

typedef struct {
    const UbVariant *variant;
    bool replaces;
    UbSelection selection;
} UbPatchOptions;

typedef struct {
    char *id;
    char *file;
    int line;
    UbPatchability outcome;
    char *reason; /* why it has no twin */
    int inner_loops;
    int loads, stores, in_registers;
    GPtrArray *kept;    /* strings: the array loads that stay, each with its reason */
    GPtrArray *assumed; /* strings */
} UbPatchedLoop;

typedef struct {
    GString *text;
    GPtrArray *loops;     /* UbPatchedLoop; the loops inside one with a twin are not listed */
    bool follows_markers; /* only loops between an analyser's markers were taken */
} UbPatch;

/* Fails with UB_ERROR_INPUT if the file is already patched or a selected name matches nothing. */
UbPatch *ub_patch(const UbSource *source, const UbPatchOptions *options, GError **error);
void ub_patch_free(UbPatch *patch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbPatch, ub_patch_free)

#endif
