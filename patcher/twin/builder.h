/* The passes that make a UbTwin. */
#ifndef PATCHER_TWIN_BUILDER_H
#define PATCHER_TWIN_BUILDER_H

#include "patcher/nest/passes.h"
#include "ubound/emit.h"
#include "ubound/twin.h"

enum { UB_WORD = 8, UB_SPILL_CELLS = 2 };

/* With one of these, a twin writes below its stack pointer. */
enum { UB_ANY_CALL = UB_TRAIT_MATH_CALL | UB_TRAIT_BULK_CALL | UB_TRAIT_ENTERS_CALLEE };

/* Where an array reference goes in the twin's frame. Copy c of the body uses ring place c. */
typedef struct {
    int load, store;
    int ring_step;       /* between the places of a store that feeds a load; 0 for any other */
    bool is_in_register; /* so its slot goes unused */
} UbSlots;

/* Registers that the nest leaves alone, and the twin takes for its whole run. */
typedef enum {
    UB_HELPER_STACK_POINTER, /* the nest's own, for instructions that need its value */
    UB_HELPER_TEMPORARY,
    UB_HELPER_ZEROS, /* the index of gathers */
    UB_HELPER_GENERAL_SOURCE,
    UB_HELPER_VECTOR_SOURCE,
    UB_HELPER_VECTOR_SINK,
    UB_HELPER_COUNT
} UbHelper;

typedef enum {
    UB_TARGET_USUAL,    /* a slot, a private copy, or the scalar itself */
    UB_TARGET_REAL,     /* the array itself */
    UB_TARGET_PREFETCH, /* the array is only prefetched, which cannot fault */
    UB_TARGET_UNCHAINED /* a cell that no store writes */
} UbAccessTarget;

/* What the variant makes of one instruction. All zeros leave it as in any twin. */
typedef struct {
    UbAction action;
    UbAccessTarget target;
    UbRegisters reset; /* get a new value before it, which breaks their chain */
} UbTreatment;

/* An address that a register holds for the twin's whole run. */
typedef struct {
    UbRegister reg;
    int origin;      /* the instruction that refers to it; UB_NONE for a place in the frame */
    int64_t address; /* or the offset of that place */
} UbHeldAddress;

typedef struct {
    UbTwin *twin;
    const UbNest *nest;
    const UbTwinOptions *options;
    UbCode *code;
    UbRegisters live_in;

    UbFrame frame;
    UbSlots *slots;          /* for each reference */
    int *cells;              /* for each private scalar */
    UbTreatment *treatments; /* for each node */
    bool has_unchained_cells;
    int unchained_load, unchained_store;
    int spill_cells[UB_SPILL_CELLS], spilled;

    UbRegister helpers[UB_HELPER_COUNT];
    UbRegisters borrowed;        /* the helpers */
    UbRegisters saved, reloaded; /* `reloaded` serve the entry stub, and get their values back */
    int save_cells[UB_REGISTER_COUNT];
    UbRegister fill_vector;
    UbFloatState float_state;
    bool quiets_float;
    bool keeps_errno;
    int errno_cell;
    UbBulkCells bulk;
    UbHeldAddress held[UB_REGISTER_COUNT];
    int held_count;
    bool *is_idle;    /* for each node: a write-back that only redirected accesses would use */
    int written_back; /* the last write-back that its access has made, or made needless */
} UbBuilder;

/* treatments.c */
bool ub_plan_treatments(UbBuilder *builder, GError **error);

/* slots.c */
void ub_assign_slots(UbBuilder *builder);
int ub_allocate_cell(UbBuilder *builder, int size, int alignment);
int ub_load_slot(const UbBuilder *builder, const UbReference *reference, int copy);
int ub_store_slot(const UbBuilder *builder, const UbReference *reference, int copy);

/* registers.c */

/* UB_NO_REGISTER if the nest leaves none. */
UbRegister ub_helper_register(UbBuilder *builder, UbHelper helper);

/* One more general register for the twin's whole run; likewise. */
UbRegister ub_borrow_register(UbBuilder *builder);

/* Those of the nest that hold nothing before or after the instruction. */
UbRegisters ub_dead_around(const UbBuilder *builder, int index);

/* A general one that the instruction's replacement may change, or UB_NO_REGISTER. */
UbRegister ub_temporary_for(UbBuilder *builder, int index);

typedef struct {
    UbRegister reg;
    bool is_spilled;
} UbScratch;

/* A general register outside `avoid`: one of `dead`, or else one that is spilled meanwhile.
 * Give them back in the opposite order. */
UbScratch ub_take_scratch(UbBuilder *builder, UbRegisters dead, UbRegisters avoid);
void ub_return_scratch(UbBuilder *builder, UbScratch scratch);

void ub_plan_saves(UbBuilder *builder);
void ub_emit_saves(UbBuilder *builder);
void ub_emit_restores(UbBuilder *builder, UbRegisters registers);

/* addresses.c */
void ub_find_idle_write_backs(UbBuilder *builder);
/* The access at that place, by as few instructions as the free registers allow. */
void ub_emit_access(UbBuilder *builder, int index, UbPlace place, UbRegister zeros);
/* Whether it would not reach what it refers to from the twin. */
bool ub_is_out_of_reach(const UbBuilder *builder, int index);
bool ub_emit_from_afar(UbBuilder *builder, int index, GError **error);
void ub_emit_held_addresses(UbBuilder *builder);

/* body.c */
bool ub_emit_twin_instruction(UbBuilder *builder, int instruction, int copy, GError **error);

/* stubs.c */
bool ub_emit_entry(UbBuilder *builder, GError **error);
void ub_emit_restart(UbBuilder *builder, int from_block);
void ub_emit_exit(UbBuilder *builder, int block);

/* fill.c */
void ub_emit_fills(UbBuilder *builder);

/* verify.c */
bool ub_verify_stores(const UbBuilder *builder, GError **error);

#endif
