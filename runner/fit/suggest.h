/* Finds a formula of one or two terms that describes the data. */
#ifndef UBOUND_SUGGEST_H
#define UBOUND_SUGGEST_H

#include "runner/fit/data.h"
#include "runner/fit/formula.h"

/* `variables` holds indices into `axes`, as guint. Returns NULL for fewer than two points. */
UbFormula *ub_suggest_formula(UbData data, const GPtrArray *axes, const GArray *variables);

#endif
