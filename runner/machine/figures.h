/* A machine's figures as JSON, for the cache and for `ubound machine --json`. */
#ifndef UBOUND_FIGURES_H
#define UBOUND_FIGURES_H

#include <jansson.h>
#include <stdbool.h>

#include "ubound/machine.h"

const char *ub_machine_level_name(UbLevel level);

/* The caller owns the result. */
json_t *ub_figures_to_json(const UbMachine *machine);

/* Returns false, and leaves the record alone, for what no measurement gives. Accepts NULL. */
bool ub_figures_from_json(json_t *json, UbMachine *machine);

#endif
