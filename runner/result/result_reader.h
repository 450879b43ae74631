/* Reads result files. Every failure is UB_ERROR_INPUT, and the caller owns every result. */
#ifndef UBOUND_RESULT_READER_H
#define UBOUND_RESULT_READER_H

#include <jansson.h>

#include "ubound/error.h"
#include "ubound/result.h"

/* Takes a byte-order mark too. */
json_t *ub_parse_json(const char *bytes, size_t size, GError **error);

/* Of at most 64 MiB; a pipe will do. The error names the path. */
json_t *ub_read_json(const char *path, GError **error);

/* The result is judged already and lacks `measured`, so it is not for ub_judge or ub_explain. Each
 * loop has an id, a function, a share and seconds, and a headroom unless it has a reason. */
UbResult *ub_result_from_json(json_t *json, GError **error);
UbResult *ub_read_result(const char *path, GError **error);

#endif
