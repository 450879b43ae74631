/* Records as JSON objects, in which what is not known is null. One table of fields serves both for
 * writing a record and for reading it. */
#ifndef UBOUND_JSON_FIELDS_H
#define UBOUND_JSON_FIELDS_H

#include <math.h>
#include <stddef.h>

#include "runner/result/output.h"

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

/* The caller owns the result. */
json_t *ub_json_texts(char *const *texts, guint count);

typedef enum {
    UB_FIELD_AMOUNT,       /* double, not negative; NAN is null */
    UB_FIELD_SHARE,        /* the same, and at most 1 */
    UB_FIELD_SIGNED,       /* double */
    UB_FIELD_COUNT,        /* int, not negative */
    UB_FIELD_COUNT_IF_ANY, /* the same, and 0 is null */
    UB_FIELD_FLAG,         /* bool */
    UB_FIELD_TEXT,         /* char *, owned */
    UB_FIELD_TEXTS,        /* GStrv, owned */
    UB_FIELD_AMOUNTS,      /* a GArray of such doubles, owned */
    UB_FIELD_FRAME,        /* UbCallFrame *, owned */
    UB_FIELD_PATH,         /* a GPtrArray of those, which is never NULL */
    UB_FIELD_NAME          /* an enumeration */
} UbFieldKind;

/* A table ends with a field whose key is NULL. */
typedef struct {
    const char *key;
    UbFieldKind kind;
    size_t offset;
    const char *const *names; /* for UB_FIELD_NAME */
    size_t name_count;
} UbField;

#define UB_FIELD(key, kind, Record, member)                                                        \
    { key, UB_FIELD_##kind, offsetof(Record, member), NULL, 0 }
#define UB_NAME_FIELD(key, names, Record, member)                                                  \
    { key, UB_FIELD_NAME, offsetof(Record, member), names, G_N_ELEMENTS(names) }

/* The caller owns the result. */
json_t *ub_fields_to_json(const UbField *fields, const void *record);

/* A field that is null or missing leaves its member as it is, and so does an object that is. Fails
 * with UB_ERROR_INPUT. */
bool ub_fields_from_json(const UbField *fields, const json_t *object, void *record, GError **error);

#endif
