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
    int inner_loops, calls;
    int loads, stores, in_registers;
    int extra;          /* see UbTwin */
    GPtrArray *kept;    /* strings: the array loads that stay, each with its reason */
    GPtrArray *assumed; /* strings */
} UbPatchedLoop;

typedef struct {
    GString *text;
    GPtrArray *loops;     /* UbPatchedLoop; the loops inside one with a twin are not listed */
    bool follows_markers; /* only loops between an analyser's markers were taken */
    char *missing_label;  /* a sentence, or NULL */
} UbPatch;

/* A UbPatch for each UbSource of ub_sources_open. Fails with UB_ERROR_INPUT if a file is already
 * patched or a selected name matches nothing. The caller owns the array. */
GPtrArray *ub_patch(const GPtrArray *sources, const UbPatchOptions *options, GError **error);

#endif
