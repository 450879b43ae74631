/* What `--why` adds to the result file. */
#ifndef UBOUND_WHY_JSON_H
#define UBOUND_WHY_JSON_H

#include <jansson.h>

#include "ubound/result.h"

/* For a loop without a diagnosis, the fields are null or empty. `machine` may be NULL. */
void ub_add_diagnosis_to_json(json_t *entry, const UbLoopResult *loop, const UbMachine *machine);

#endif
