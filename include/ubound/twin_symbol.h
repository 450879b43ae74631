/* The symbols by which a patched binary tells where its twins are and what they stand for.
 * A twin may lie in several pieces; each has a sized local symbol with the same description. */
#ifndef UBOUND_TWIN_SYMBOL_H
#define UBOUND_TWIN_SYMBOL_H

#include "ubound/function.h"

typedef struct {
    const char *function;  /* linkage name; interned */
    const char *variant;   /* interned */
    int loop_number;       /* the twin covers this loop and those inside it */
    int instruction_count; /* of that loop, to notice a different build */
    bool partial;          /* some array loads stayed */
    bool replaces;         /* made with --replace */
} UbTwinSymbol;

/* Starts the name of the code that enters and leaves a twin. Unless the twin stands in its loop's
 * own lines, that code follows it without a gap. */
#define UB_STUBS_PREFIX "ubound.stubs."

/* The caller frees it. */
char *ub_twin_symbol_name(const UbTwinSymbol *symbol, int piece);

/* False for any other symbol. */
bool ub_twin_symbol_parse(const char *name, UbTwinSymbol *symbol);

typedef enum {
    UB_PATCH_TWIN,      /* `ubound patch` would give it a twin */
    UB_PATCH_NO_ARRAYS, /* it touches only registers, its frame and fixed globals */
    UB_PATCH_REFUSED
} UbPatchability;

/* What `ubound patch` makes of the loop and those inside it. Sets the reason, which the caller
 * frees, unless there would be a twin. */
UbPatchability ub_loop_patchability(const UbFunction *function, const UbLoop *loop, char **reason);

#endif
