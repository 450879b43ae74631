/* Whether a nest is worth a twin. */
#ifndef PATCHER_TWIN_PROSPECT_H
#define PATCHER_TWIN_PROSPECT_H

#include "ubound/nest.h"
#include "ubound/twin_symbol.h"

/* As ub_loop_prospect, for a nest in any mode and without building its twin. */
UbProspect ub_nest_prospect(const UbNest *nest, char **reason);

#endif
