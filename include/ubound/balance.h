/* What a loop's code says about its use of memory, without a run (Carr and Kennedy, 1994). */
#ifndef UBOUND_BALANCE_H
#define UBOUND_BALANCE_H

#include "ubound/function.h"

/* For one iteration, without the loops inside it. */
typedef struct {
    double elements;    /* of arrays, loaded and stored */
    double operations;  /* floating-point, on single elements; a fused multiply-add is one */
    double balance;     /* their ratio; NAN without operations */
    int reusable_loads; /* that scalar replacement would remove */
    int jam_factor;     /* for the loop around; 1 where unroll-and-jam would not help */
    double balance_after_jam;
} UbBalance;

/* The jam factor brings the balance closest to the machine's within the register file. For a
 * machine balance of NAN it is the factor that lowers the balance most. */
UbBalance ub_loop_balance(const UbFunction *function, const UbLoop *loop, double machine_balance);

/* As in UbBalance; 0 for any other instruction. */
int ub_float_operations(const UbInstruction *instruction);

/* What one iteration of the loop around the instruction's own adds to its first address. False
 * where that is no constant. */
bool ub_outer_stride(const UbFunction *function, int instruction, int64_t *stride);

#endif
