/* Whether a nest is worth a twin. */
#ifndef PATCHER_TWIN_PATCHABILITY_H
#define PATCHER_TWIN_PATCHABILITY_H

#include "ubound/nest.h"
#include "ubound/twin_symbol.h"

/* As ub_loop_patchability, for a nest in any mode and without building its twin. */
UbPatchability ub_nest_patchability(const UbNest *nest, char **reason);

/* The same, but also tries to build the twin. */
UbPatchability ub_twin_patchability(const UbNest *nest, char **reason);

#endif
