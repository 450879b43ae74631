/* Copies the blocks of a loop nest in their own order, and joins them as they were joined. */
#ifndef PATCHER_TWIN_CLONE_H
#define PATCHER_TWIN_CLONE_H

#include "ubound/emit.h"

typedef struct {
    UbCode *code;
    const UbLoop *loop;
    int copies;
    bool in_place;             /* the first copy stays in the function, and nothing follows it */
    UbIndices advancing_loops; /* numbers of those whose back edges lead to the next copy */
    UbIndices dropped_guards;
    const UbInstruction *limit_branch; /* leaves on equality in the copy; may be NULL */
    void *context;
    /* For every instruction but direct jumps and branches. */
    bool (*emit_instruction)(void *context, int instruction, int copy, GError **error);
    /* At the outermost header; may be NULL. */
    void (*start_iteration)(void *context);
    /* The label for an edge out of the nest; `to` is UB_NONE where it leaves the function. */
    int (*exit_label)(void *context, int from, int to);

    /* Results. */
    int header; /* its label in the first copy */
    int first_copy_end;
} UbClone;

bool ub_clone_nest(UbClone *clone, GError **error);

/* Makes the ops from `first_op` on that refer to that table's original refer to the copy. */
void ub_lead_to_table(UbCode *code, int table, int first_op);

#endif
