/* How a copy of a loop counts its iterations. */
#ifndef UBOUND_COUNTING_H
#define UBOUND_COUNTING_H

#include "ubound/code.h"

typedef struct {
    uint64_t at_entries, at_exits; /* their difference is the iterations times the step */
    uint64_t unstepped;            /* iterations that this difference lacks */
    uint64_t entries;
    uint64_t saved; /* in the sandbox: the program's value of a borrowed register */
} UbCountCells;

typedef enum {
    UB_COUNT_BY_INDUCTION, /* sums a variable at entries and exits, so the body is unchanged */
    UB_COUNT_IN_REGISTER,  /* which holds `at_exits` while the loop runs */
    UB_COUNT_IN_MEMORY
} UbCountKind;

typedef struct {
    UbCountKind kind;
    int cells; /* where its UbCountCells are: from the counter base, or else absolute */
    UbRegister reg;
    int width;
    int64_t step;
    int stepping_instruction;
    /* Its cells are absolute, and a borrowed register's value is at the end of the red zone, where
     * no other thread or signal handler can change it. */
    bool is_in_program;
} UbCounting;

/* The cheapest way to count in a copy of the whole nest. */
UbCounting ub_choose_counting(const UbFunction *function, const UbLoop *loop, int cells,
                              bool may_use_induction);

/* The cells of a thread that stands at the op, as they would be if it left the loop there. */
UbCountCells ub_settled_cells(const UbCounting *counting, const UbOp *op, UbCountCells cells,
                              uint64_t register_value);

/* Both are settled. The sums may have wrapped around. */
double ub_iterations_between(const UbCounting *counting, const UbCountCells *before,
                             const UbCountCells *after);

#endif
