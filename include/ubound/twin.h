/* A twin: a copy of a loop nest whose array accesses cannot miss the cache. */
#ifndef UBOUND_TWIN_H
#define UBOUND_TWIN_H

#include "ubound/counting.h"
#include "ubound/nest.h"

typedef enum {
    UB_CLASS_OTHER,
    UB_CLASS_FLOAT,            /* arithmetic, and calls of maths functions */
    UB_CLASS_FLOAT_DIVISION,   /* or root */
    UB_CLASS_INTEGER_DIVISION, /* could trap on what a dropped instruction leaves behind */
    UB_CLASS_COUNT
} UbInstructionClass;

/* An instruction that steers the twin, or counts its iterations, is always kept. */
typedef enum {
    UB_KEEP,
    UB_DROP_OPERATION, /* its memory operand stays as a plain load */
    UB_DROP
} UbAction;

typedef struct {
    const char *name;
    const char *summary;
    UbAction action[UB_CLASS_COUNT];
    bool is_bound; /* it removes nothing but the cost of memory */
    bool prefers_registers;
    bool keeps_misses;  /* of affine accesses, except in UB_MODE_APART */
    bool breaks_chains; /* from one iteration to the next, other than induction variables */
} UbVariant;

/* The first is the default. Ends with one whose name is NULL. */
extern const UbVariant ub_variants[];

/* Fails with UB_ERROR_INPUT. */
const UbVariant *ub_variant_named(const char *name, GError **error);

/* The code holds the first copy of the nest, further copies, and then the stubs. */
typedef struct {
    const UbNest *nest;
    UbCode *code;
    int first_copy_end, body_end; /* ops */
    int entry, header;            /* labels */
    int loads, stores;            /* of arrays, that were redirected */
    int in_registers;             /* how many of those became register references */
    int extra; /* instructions in the first copy that only a slot's or a table's address needs */
} UbTwin;

typedef struct {
    const UbVariant *variant;
    bool in_place; /* the first copy is to stand where the nest does, and the rest elsewhere */
    const UbCounting *counting; /* for UB_MODE_APART */
} UbTwinOptions;

/* The nest must have no refusal, and outlive the twin. Fails with UB_ERROR_REFUSED.
 * The twin leaves by jumps to the function's own addresses: to the nest's header if it runs
 * beside the nest, and to the nest's exits if it replaces it. One that runs apart never leaves: it
 * counts its iterations, and starts again from its first state where the nest would end. */
UbTwin *ub_twin_build(const UbNest *nest, const UbTwinOptions *options, GError **error);
void ub_twin_free(UbTwin *twin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbTwin, ub_twin_free)

/* The value of a slot, 8 bytes at a time: near 1 in every floating-point format. */
uint64_t ub_slot_word(int access_width, int word, int variation);

/* For people: what the first copy has in the place of one of the function's instructions, parted
 * by "; ". NULL where that is the same as in the function. The caller frees it. */
char *ub_twin_replacement_text(const UbTwin *twin, int instruction);

#endif
