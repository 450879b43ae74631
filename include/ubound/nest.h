/* A loop with the loops inside it, as the unit that gets a twin: the role of every memory
 * reference, and whether a twin can be made at all. */
#ifndef UBOUND_NEST_H
#define UBOUND_NEST_H

#include "ubound/function.h"

typedef enum {
    UB_MODE_BESIDE,  /* the twin runs first, then the loop runs as before */
    UB_MODE_REPLACE, /* the twin runs in the loop's place */
    UB_MODE_APART    /* the twin runs in another process, where a fault harms nothing */
} UbMode;

typedef enum { UB_ROLE_ARRAY, UB_ROLE_SCALAR, UB_ROLE_PINNED } UbRole;

/* What a pinned load's value reaches. */
typedef enum {
    UB_PIN_NONE,
    UB_PIN_JUMP,
    UB_PIN_BRANCH,
    UB_PIN_OWN_ADDRESS,
    UB_PIN_CALL,
    UB_PIN_ADDRESS,
    UB_PIN_DIVISION,
    UB_PIN_LATER_CODE,
    UB_PIN_NO_SPARE_VECTOR /* a gather whose index could not be given a register of zeros */
} UbPin;

typedef enum {
    UB_STRIDE_NONE,
    UB_STRIDE_CONSTANT,
    UB_STRIDE_FIXED, /* the same for all iterations, but known only at run time */
    UB_STRIDE_INDIRECT,
    UB_STRIDE_IRREGULAR
} UbStrideKind;

typedef struct {
    int instruction;
    UbRole role;
    UbPin pin;
    const UbLoop *loop; /* the innermost in which its address changes; NULL for a scalar */
    UbStrideKind stride_kind;
    int64_t stride;  /* in bytes, where it is constant */
    int scalar;      /* index of its UbScalar, or UB_NONE */
    int feeder;      /* the reference whose store it loads, or UB_NONE */
    int distance;    /* iterations since that store */
    int offset;      /* bytes from that store's address to its own */
    bool is_sampled; /* its slot gets its real first value, which a division needs */
    bool is_table;   /* of a switch: small, so it does not make a bound partial */
    uint8_t splits;  /* how many in 64 of its accesses are expected to cross a cache line */
} UbReference;

/* Memory at one fixed address, with all the references that overlap it. */
typedef struct {
    int lowest; /* the reference that starts where it starts */
    int size;
    bool is_stored, steers;
    bool is_in_frame, is_global; /* neither, if it is reached through a pointer */
    bool is_static;              /* a global, even if a register leads to it */
    bool is_in_callee;           /* its frame, which holds nothing before the nest starts */
    bool uses_stack_pointer;
    bool is_exposed; /* pointers may reach it */
} UbScalar;

typedef struct UbDataGraph UbDataGraph;

typedef struct {
    const UbFunction *function;
    const UbLoop *loop;
    const UbFunction *own_function; /* the same, but without copies of callees */
    const UbLoop *own_loop;
    UbMode mode;
    UbReference *references; /* in the order in which an iteration meets them */
    int reference_count;
    UbScalar *scalars;
    int scalar_count;
    UbRegisters reads, writes;
    unsigned traits; /* of all its instructions */
    int vector_width;
    int copies;                /* of the body that keep its dependences through memory */
    bool cuts_dependence;      /* one that is too far for copies */
    bool assumes_types;        /* that floating-point array stores leave integer variables alone */
    bool assumes_fixed_bounds; /* that array stores leave a loaded loop bound alone */
    bool waits;                /* its end hangs on memory that only another thread can change */
    bool float_steers, may_drift;
    UbIndices dropped_guards; /* branches to error paths that the twin does not take */
    UbIndices prologue;       /* instructions that lead to the addresses of first values */
    char *refusal;            /* why there can be no twin; NULL if there can */
    UbDataGraph *graph;
} UbNest;

/* Never fails; see `refusal`. The function must outlive the nest. */
UbNest *ub_nest_analyze(const UbFunction *function, const UbLoop *loop, UbMode mode);
void ub_nest_free(UbNest *nest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbNest, ub_nest_free)

/* NULL if the instruction has no memory reference. */
const UbReference *ub_nest_reference(const UbNest *nest, int instruction);

static inline const UbInstruction *ub_reference_instruction(const UbNest *nest,
                                                            const UbReference *reference) {
    return &nest->function->instructions[reference->instruction];
}

int ub_nest_count_role(const UbNest *nest, UbRole role);

/* Whether a twin would have anything to redirect. */
bool ub_nest_has_arrays(const UbNest *nest);

/* The first load that stays and may miss, which makes the bound partial; or NULL. */
const UbReference *ub_nest_first_pinned(const UbNest *nest);

/* Whether it touches nothing but registers, its frame and fixed globals. */
bool ub_nest_cannot_miss(const UbNest *nest);

/* Whether it touches a global that another thread could write. */
bool ub_nest_may_share(const UbNest *nest);

/* Where the block ends in a check for an error, the successor that handles it; else UB_NONE. */
int ub_error_side(const UbFunction *function, int block);

const char *ub_role_name(UbRole role);

/* Completes "stays: ...". */
const char *ub_pin_reason(UbPin pin);

#endif
