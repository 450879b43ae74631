/* What the recorded instructions say about a loop's arithmetic. The cycles come from a table of
 * typical latencies, so they are a model. */
#ifndef UBOUND_DATAFLOW_H
#define UBOUND_DATAFLOW_H

#include "runner/bound/loop_trace.h"

/* Sums over the trace's whole iterations. */
typedef struct {
    double instructions, float_operations, vector_operations, calls;
    double chain_cycles; /* along the longest chain of dependences */
    double divider_cycles;
    double forwarding_stalls;
    double reduction_cycles; /* as many, if that chain is a sum or product in a register */
} UbDataflow;

void ub_add_dataflow(UbDataflow *sum, const UbLoopTrace *trace);

#endif
