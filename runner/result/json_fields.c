#include "runner/result/json_fields.h"

#include "ubound/call_frame.h"

/* Sums of rounded shares may pass 1 by a little. */
static const double largest_share = 1.001;

/* Sums of many such numbers stay finite, and their text stays short. */
static const double largest_amount = 1e24;

static const UbField frame_fields[] = {
    UB_FIELD("function", TEXT, UbCallFrame, function),
    UB_FIELD("file", TEXT, UbCallFrame, file),
    UB_FIELD("line", COUNT_IF_ANY, UbCallFrame, line),
    UB_FIELD("own", FLAG, UbCallFrame, is_own),
    {0},
};

static json_t *amounts_to_json(const GArray *amounts) {
    json_t *list = amounts ? json_array() : json_null();
    for (guint i = 0; amounts && i < amounts->len; i++)
        json_array_append_new(list, json_real(g_array_index(amounts, double, i)));
    return list;
}

static json_t *frame_to_json(const UbCallFrame *frame) {
    return frame ? ub_fields_to_json(frame_fields, frame) : json_null();
}

static json_t *path_to_json(const GPtrArray *path) {
    json_t *list = json_array();
    for (guint i = 0; i < path->len; i++)
        json_array_append_new(list, frame_to_json(path->pdata[i]));
    return list;
}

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
    case UB_FIELD_AMOUNTS:
        json_object_set_new(object, field->key, amounts_to_json(*(GArray *const *)member));
        break;
    case UB_FIELD_FRAME:
        json_object_set_new(object, field->key, frame_to_json(*(UbCallFrame *const *)member));
        break;
    case UB_FIELD_PATH:
        json_object_set_new(object, field->key, path_to_json(*(GPtrArray *const *)member));
        break;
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

static bool read_amounts(const json_t *list, GArray **amounts) {
    *amounts = g_array_new(false, true, sizeof(double));
    g_array_set_size(*amounts, (guint)json_array_size(list));
    for (guint i = 0; i < (*amounts)->len; i++)
        if (!read_number(json_array_get(list, i), 0, largest_amount,
                         &g_array_index(*amounts, double, i)))
            return false;
    return json_is_array(list);
}

static bool read_frame(const json_t *object, UbCallFrame **frame) {
    *frame = ub_call_frame_new(NULL, NULL, 0, false);
    return ub_fields_from_json(frame_fields, object, *frame, NULL);
}

static bool read_path(const json_t *list, GPtrArray *path) {
    bool is_read = json_is_array(list);
    for (size_t i = 0; is_read && i < json_array_size(list); i++) {
        UbCallFrame *frame;
        is_read = read_frame(json_array_get(list, i), &frame);
        g_ptr_array_add(path, frame);
    }
    return is_read;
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
    case UB_FIELD_AMOUNTS:
        return read_amounts(value, member) ? NULL : "a list of numbers from 0 to 1e24";
    case UB_FIELD_FRAME:
        return read_frame(value, member) ? NULL : "a frame";
    case UB_FIELD_PATH:
        return read_path(value, *(GPtrArray **)member) ? NULL : "a list of frames";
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
