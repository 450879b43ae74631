/* What follows from a loop's diagnosis: its limit, its costliest arrays, and advice. The rules are
 * those of docs/why.md. */
#ifndef UBOUND_EXPLAIN_H
#define UBOUND_EXPLAIN_H

#include "runner/result/names.h"

/* Of a judged result. Does nothing to one without a machine, and may be called again. */
void ub_explain(UbResult *result);

#endif
