/* Code that counts a loop's iterations while the loop does its real work. */
#ifndef UBOUND_PROBE_H
#define UBOUND_PROBE_H

#include "ubound/code.h"

/* Each thread has its own, at an offset from a base register that programs leave unused. */
typedef struct {
    uint64_t at_entries, at_exits; /* their difference is the iterations times the step */
    uint64_t entries;
    uint64_t saved; /* the program's value of a borrowed register */
} UbCountCells;

typedef enum {
    UB_COUNT_BY_INDUCTION, /* sums a variable at entries and exits, so the body is unchanged */
    UB_COUNT_IN_REGISTER,  /* which holds `at_exits` while the loop runs */
    UB_COUNT_IN_MEMORY
} UbCountKind;

typedef struct {
    UbCountKind kind;
    int cells; /* offset of its UbCountCells */
    UbRegister reg;
    int width;
    int64_t step;
    int stepping_block;
} UbCounting;

/* The cheapest way to count in a copy of the whole nest. */
UbCounting ub_choose_counting(const UbFunction *function, const UbLoop *loop, int cells,
                              bool may_use_induction);

/* The cells of a thread that stands at the op, as they would be if it left the loop there. */
UbCountCells ub_settled_cells(const UbCounting *counting, const UbOp *op, UbCountCells cells,
                              uint64_t register_value);

/* Both are settled. */
double ub_iterations_between(const UbCounting *counting, const UbCountCells *before,
                             const UbCountCells *after);

typedef struct {
    int cells;
    bool prefers_copy; /* of the whole nest, to a detour of two jumps in each iteration */
    bool may_use_induction;
    /* If not 0, `at_exits` counts down. At the header that finds it 0, control goes to the address
     * in the thread's cell at this offset. Only for a sandbox. */
    int stop_cell;
} UbProbeOptions;

/* A jump to the entry takes the place of the instructions from `first` to `last`. */
typedef struct {
    UbCode *code;
    int entry;
    int first, last;
    UbCounting counting;
    bool copies_nest;
    /* With a stop cell, a counted loop has a second way in, at its header. From there it runs
     * `at_exits` / `limit_step` iterations at its own speed: at least one, and not an instance's
     * last. The step is 0 where there is no such way. */
    int limited_entry;
    int64_t limit_step;
} UbProbe;

/* An iteration of a string instruction is one element, and its countdown stops after one instance.
 * Fails with UB_ERROR_REFUSED. */
UbProbe *ub_probe_build(const UbFunction *function, const UbLoop *loop,
                        const UbProbeOptions *options, GError **error);

void ub_probe_free(UbProbe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbProbe, ub_probe_free)

/* The next op that does something, for a thread at that offset in the code; NULL outside it. */
const UbOp *ub_code_op_at(const UbCode *code, uint64_t offset);

/* The address in the image from which the original code can take over at that op. */
uint64_t ub_op_resume_address(const UbCode *code, const UbOp *op);

/* The op that stands for one of the instructions that the jump covers. */
const UbOp *ub_probe_op_for(const UbProbe *probe, int instruction);

#endif
