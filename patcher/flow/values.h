/* Where every value comes from, and how it changes from one iteration to the next.
 *
 * Registers and the cells of the stack frame are "locations", put into static single assignment
 * form together, so a value is followed through a spill as it is through a copy. Each value then
 * gets a linear form. Other memory is not followed. */
#ifndef PATCHER_FLOW_VALUES_H
#define PATCHER_FLOW_VALUES_H

#include "patcher/flow/flow.h"
#include "patcher/flow/form.h"

/* Base 0 is the stack pointer at the function's entry. Realigning the stack, or growing it by a
 * variable amount, starts a new base. */
typedef struct {
    int base; /* UB_NONE for an address that is not known to be in the frame */
    int64_t offset;
} UbFramePlace;

/* Bytes of the frame that every access takes whole or not at all. */
typedef struct {
    UbFramePlace place;
    int size;
    bool is_pointed_at; /* its own address is taken, so a callee may write it */
    bool is_exposed;    /* lies above a taken address, so it may be part of an array */
} UbCell;

typedef enum {
    UB_VALUE_ENTRY,  /* what a location holds when the function starts */
    UB_VALUE_PHI,    /* where paths join */
    UB_VALUE_RESULT, /* of an instruction */
    UB_VALUE_LOADED, /* from an address that its loop nest is not seen to write */
    UB_VALUE_PRODUCT /* of two atoms */
} UbValueKind;

typedef struct {
    UbValueKind kind;
    int location;    /* a register, or UB_REGISTER_COUNT plus a cell */
    int block;       /* of a phi or a result */
    int instruction; /* of a result; for a loaded value, the first that loads it */
    /* A phi has one for each predecessor, and in a root one more. A product has its two atoms. */
    UbIndices inputs;
    bool passes_through;     /* a loop's phi that every iteration leaves as it was */
    const UbLoop *varies_in; /* the innermost loop in which it changes, as an atom */
    UbForm form;
} UbValue;

typedef struct {
    int location, value;
} UbUse;

typedef struct {
    int first_use, use_count;
    int first_result, result_count; /* values */
    int first_cell, cell_count;     /* that its memory operand covers */
    UbFramePlace place;             /* of its memory operand, leaving out an index */
    UbFramePlace stack;             /* the stack pointer after it */
    bool is_in_frame;               /* at a fixed place: it covers cells */
    UbForm address;
} UbFacts;

enum { UB_FRAME_REGISTERS = 32 };

/* The frame address that each general register holds. */
typedef struct {
    UbFramePlace registers[UB_FRAME_REGISTERS];
} UbFrameState;

struct UbValues {
    const UbFunction *function;
    UbFacts *facts;       /* for each instruction */
    UbFrameState *frames; /* at the start of each block */
    GArray *cells;        /* UbCell, by place */
    GArray *values;       /* UbValue */
    GArray *uses;         /* UbUse */
    UbIndices *phis;      /* for each block */
    int *phi_inputs;      /* holds those of all */
    GHashTable *atoms;    /* loaded values and products, so that equal ones are one value */
    UbIndices *readers;   /* of each value; made when an array is first named */
    int reader_count;
    struct UbSteering *steering; /* made on first use, by ub_steering */
};

UbValues *ub_values_new(const UbFunction *function);
void ub_values_free(UbValues *values);

/* Only what ub_find_cells gives, for a fraction of the time. */
UbValues *ub_frame_facts_new(const UbFunction *function);

void ub_find_cells(UbValues *values);
void ub_build_ssa(UbValues *values);
void ub_compute_forms(UbValues *values);

/* Gives a function with copies of its callees its values. False if they do not settle. */
bool ub_follow_spilled_addresses(UbFunction *function);

UbFramePlace ub_stack_before(const UbValues *values, int instruction);

/* Its base is UB_NONE unless the atom is a value of the stack pointer. */
UbFramePlace ub_frame_place_of_atom(const UbValues *values, int atom);

/* Valid until the next product is made. */
static inline UbValue *ub_value(const UbValues *values, int index) {
    return &g_array_index(values->values, UbValue, index);
}

static inline const UbUse *ub_use(const UbValues *values, int instruction, int index) {
    return &g_array_index(values->uses, UbUse, values->facts[instruction].first_use + index);
}

static inline const UbCell *ub_cell(const UbValues *values, int index) {
    return &g_array_index(values->cells, UbCell, index);
}

/* Its form is itself. */
int ub_add_value(UbValues *values, UbValueKind kind, int location, int block, int instruction);

/* The value that the instruction reads from the location, or UB_NONE. */
int ub_value_read(const UbValues *values, int instruction, int location);

/* The value in a register or frame operand of the instruction, or UB_NONE. */
int ub_operand_value(const UbValues *values, int instruction, const UbOperand *operand);

/* The form of a source operand; `too_long` where it has none. */
UbForm ub_operand_form(const UbValues *values, int instruction, const UbOperand *operand);

UbForm ub_multiply_forms(UbValues *values, const UbForm *a, const UbForm *b);

bool ub_form_varies(const UbValues *values, const UbForm *form, const UbLoop *loop);

/* The innermost of `loop` and the loops around it in which the form changes, or NULL. */
const UbLoop *ub_varying_loop(const UbValues *values, const UbForm *form, const UbLoop *loop);

/* What one iteration of the loop adds to the form; `too_long` where that is not the same for all.
 */
UbForm ub_form_step(UbValues *values, const UbForm *form, const UbLoop *loop);

/* The form in the loop's first iteration, where it has a step. */
UbForm ub_form_start(UbValues *values, const UbForm *form, const UbLoop *loop);

/* What a loop's phi gets from outside the loop, or on its back edges; `too_long` where the edges
 * disagree. */
UbForm ub_phi_form(const UbValues *values, int index, bool from_inside);

#endif
