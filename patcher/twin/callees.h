/* Which functions a twin can call twins of, and how deep their stacks are at each instruction. */
#ifndef PATCHER_TWIN_CALLEES_H
#define PATCHER_TWIN_CALLEES_H

#include "ubound/function.h"

enum { UB_UNKNOWN_DEPTH = INT32_MIN };

typedef struct {
    UbFunction *function; /* NULL with an obstacle */
    int *stack_depths;    /* before each instruction: bytes below the return address */
    int size;             /* instructions, with those of its own callees */
    char *obstacle;       /* completes "which" */
} UbCallee;

/* Remembers what it has found out about the functions of one image. */
typedef struct UbCallees UbCallees;

UbCallees *ub_callees_new(UbImage *image);
void ub_callees_free(UbCallees *callees);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbCallees, ub_callees_free)

/* What a call or a tail call reaches, if the image has its code; else NULL. Borrowed. */
const UbCallee *ub_callee_of(UbCallees *callees, const UbInstruction *call);

/* Of memset, memcpy or memmove. */
bool ub_is_bulk_call(UbImage *image, const UbInstruction *call);

/* Why a twin cannot make the call, as "calls f, which calls g"; or NULL. The caller frees it. */
char *ub_obstacle_to_call(UbCallees *callees, const UbInstruction *call);

/* Whether control can come to the block from the function's entry, and go on to its return. */
bool ub_is_on_way_to_return(const UbFunction *function, int block);

/* A jump that leaves its function, as the call that it stands for. */
UbInstruction ub_tail_call(const UbFunction *function, const UbInstruction *jump);

/* How far the stack pointer is below its place at the start of a block, before an instruction. */
int ub_stack_depth(const UbFunction *function, int block, int instruction);

#endif
