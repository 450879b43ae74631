/* A sweep for the terminal: a line for each run, with its hottest loop or its problem. */
#ifndef UBOUND_SWEEP_TEXT_H
#define UBOUND_SWEEP_TEXT_H

#include "ubound/sweep.h"

/* The caller frees it. */
char *ub_sweep_to_text(const UbSweep *sweep, bool colour);

#endif
