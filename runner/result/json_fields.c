#include "runner/result/json_fields.h"

/* Sums of rounded shares may pass 1 by a little. */
static const double largest_share = 1.001;

/* Sums of many such numbers stay finite, and their text stays short. */
static const double largest_amount = 1e24;

json_t *ub_json_texts(char *const *texts, guint count) {
    json_t *list = json_array();
    for (guint i = 0; i < count; i++)
        json_array_append_new(list, ub_json_text(texts[i]));
    return list;
}

static void write_field(json_t *object, const UbField *field, const void *member) {
    switch (field->kind) {
    case UB_FIELD_AMOUNT:
    case UB_FIELD_SHARE:
    case UB_FIELD_SIGNED:
        ub_set_number(object, field->key, *(const double *)member);
        break;
    case UB_FIELD_COUNT:
    case UB_FIELD_COUNT_IF_ANY: {
        int count = *(const int *)member;
        ub_set_integer_if(object, field->key, count > 0 || field->kind == UB_FIELD_COUNT, count);
        break;
    }
    case UB_FIELD_FLAG:
        json_object_set_new(object, field->key, json_boolean(*(const bool *)member));
        break;
    case UB_FIELD_TEXT:
        ub_set_text(object, field->key, *(char *const *)member);
        break;
    case UB_FIELD_TEXTS: {
        GStrv texts = *(const GStrv *)member;
        json_object_set_new(object, field->key,
                            texts ? ub_json_texts(texts, g_strv_length(texts)) : json_null());
        break;
    }
    case UB_FIELD_NAME:
        ub_set_text(object, field->key, field->names[*(const unsigned *)member]);
        break;
    }
}

json_t *ub_fields_to_json(const UbField *fields, const void *record) {
    json_t *object = json_object();
    for (const UbField *field = fields; field->key; field++)
        write_field(object, field, (const char *)record + field->offset);
    return object;
}

static bool read_number(const json_t *value, double least, double most, double *number) {
    *number = json_number_value(value);
    return json_is_number(value) && *number >= least && *number <= most;
}

/* Tools that edit JSON may write 5 as 5.0. */
static bool read_count(const json_t *value, int *count) {
    double number;
    bool is_count = read_number(value, 0, G_MAXINT, &number) && number == floor(number);
    *count = is_count ? (int)number : 0;
    return is_count;
}

static bool read_texts(const json_t *list, GStrv *texts) {
    *texts = g_new0(char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!((*texts)[i] = g_strdup(json_string_value(json_array_get(list, i)))))
            return false;
    return json_is_array(list);
}

static bool read_name(const json_t *value, const UbField *field, unsigned *choice) {
    for (unsigned i = 0; i < field->name_count; i++)
        if (field->names[i] && g_strcmp0(field->names[i], json_string_value(value)) == 0) {
            *choice = i;
            return true;
        }
    return false;
}

/* Returns what the value should have been, or NULL. */
static const char *read_field(const json_t *value, const UbField *field, void *member) {
    switch (field->kind) {
    case UB_FIELD_AMOUNT:
        return read_number(value, 0, largest_amount, member) ? NULL : "a number from 0 to 1e24";
    case UB_FIELD_SHARE:
        return read_number(value, 0, largest_share, member) ? NULL : "a number from 0 to 1";
    case UB_FIELD_SIGNED:
        return read_number(value, -largest_amount, largest_amount, member) ? NULL : "a number";
    case UB_FIELD_COUNT:
    case UB_FIELD_COUNT_IF_ANY:
        return read_count(value, member) ? NULL : "a whole number from 0 on";
    case UB_FIELD_FLAG:
        *(bool *)member = json_is_true(value);
        return json_is_boolean(value) ? NULL : "true or false";
    case UB_FIELD_TEXT:
        *(char **)member = g_strdup(json_string_value(value));
        return json_is_string(value) ? NULL : "a string";
    case UB_FIELD_TEXTS:
        return read_texts(value, member) ? NULL : "a list of strings";
    case UB_FIELD_NAME:
        return read_name(value, field, member) ? NULL : "a word that this version knows";
    }
    g_assert_not_reached();
}

bool ub_fields_from_json(const UbField *fields, const json_t *object, void *record,
                         GError **error) {
    if (object && !json_is_null(object) && !json_is_object(object))
        return ub_fail(error, UB_ERROR_INPUT, "is no JSON object");
    for (const UbField *field = fields; field->key; field++) {
        const json_t *value = json_object_get(object, field->key);
        const char *expected = value && !json_is_null(value)
                                   ? read_field(value, field, (char *)record + field->offset)
                                   : NULL;
        if (expected)
            return ub_fail(error, UB_ERROR_INPUT, "'%s' is not %s", field->key, expected);
    }
    return true;
}
