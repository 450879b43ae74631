/* Fields of the result file, in which what is not known is null. */
#ifndef UBOUND_JSON_FIELDS_H
#define UBOUND_JSON_FIELDS_H

#include <math.h>

#include "runner/report/output.h"

static inline void ub_set_number(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

static inline void ub_set_integer(json_t *object, const char *key, int value) {
    json_object_set_new(object, key, json_integer(value));
}

static inline void ub_set_integer_if(json_t *object, const char *key, bool is_known, int value) {
    json_object_set_new(object, key, is_known ? json_integer(value) : json_null());
}

static inline void ub_set_text(json_t *object, const char *key, const char *text) {
    json_object_set_new(object, key, ub_json_text(text));
}

#endif
