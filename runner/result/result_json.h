/* The result file, whose fields docs/results.md describes. */
#ifndef UBOUND_RESULT_JSON_H
#define UBOUND_RESULT_JSON_H

#include "runner/result/output.h"
#include "ubound/result.h"

/* Of a judged result. The caller owns the value. */
json_t *ub_result_to_json(const UbResult *result);

#endif
