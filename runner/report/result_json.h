/* The result file, whose fields docs/results.md describes. */
#ifndef UBOUND_RESULT_JSON_H
#define UBOUND_RESULT_JSON_H

#include "runner/report/output.h"
#include "ubound/result.h"

/* Of a judged result. The caller owns the value. */
json_t *ub_result_to_json(const UbResult *result);

/* As ub_write_json. A NULL path is no output, and succeeds. */
bool ub_write_result(const UbResult *result, const char *path, GError **error);

#endif
