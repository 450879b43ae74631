/* Makes a loop's nest together with the functions that it calls, where a twin can have those. */
#ifndef PATCHER_TWIN_NEST_FINDER_H
#define PATCHER_TWIN_NEST_FINDER_H

#include "patcher/twin/callees.h"
#include "ubound/nest.h"

typedef struct UbNestFinder UbNestFinder;

/* The callees and the function must outlive it, and it its nests. */
UbNestFinder *ub_nest_finder_new(UbCallees *callees, const UbFunction *function);
void ub_nest_finder_free(UbNestFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbNestFinder, ub_nest_finder_free)

/* As ub_nest_analyze. Only a twin that runs beside its loop makes calls. */
UbNest *ub_find_nest(UbNestFinder *finder, const UbLoop *loop, UbMode mode);

#endif
