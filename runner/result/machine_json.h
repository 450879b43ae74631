/* A machine's figures as JSON, for result files, the cache and `ubound machine --json`. */
#ifndef UBOUND_MACHINE_JSON_H
#define UBOUND_MACHINE_JSON_H

#include <jansson.h>
#include <stdbool.h>

#include "ubound/machine.h"

const char *ub_machine_level_name(UbLevel level);

/* The caller owns the result. */
json_t *ub_figures_to_json(const UbMachine *machine);

/* Returns false, and leaves the record alone, for what no measurement gives. Accepts NULL. */
bool ub_figures_from_json(json_t *json, UbMachine *machine);

#endif
