/* A listing for programs. docs/loops.md describes the fields. */
#include <math.h>

#include "runner/report/listing.h"
#include "runner/result/output.h"

enum { FORMAT = 1 };

static json_t *positive_or_null(int value) {
    return value > 0 ? json_integer(value) : json_null();
}

static json_t *real_or_null(double value) {
    return isnan(value) ? json_null() : json_real(value);
}

static json_t *id_json(const UbListedLoop *sibling, int number) {
    g_autofree char *id = number > 0 ? g_strdup_printf("%s:%d", sibling->function, number) : NULL;
    return ub_json_text(id);
}

static void set_place(json_t *object, UbListedPlace place) {
    json_object_set_new(object, "address", json_integer((json_int_t)place.address));
    json_object_set_new(object, "assembly_line", positive_or_null(place.assembly_line));
}

static json_t *dependence_json(const UbListedReference *reference) {
    if (!reference->is_fed)
        return json_null();
    json_t *object = json_pack("{si}", "distance", reference->distance);
    set_place(object, reference->feeder);
    return object;
}

static json_t *reference_json(const UbListedLoop *loop, const UbListedReference *reference) {
    static const char *const stride_kinds[] = {
        [UB_STRIDE_CONSTANT] = "constant",
        [UB_STRIDE_FIXED] = "fixed",
        [UB_STRIDE_INDIRECT] = "indirect",
        [UB_STRIDE_IRREGULAR] = "irregular",
    };
    bool has_stride = reference->stride_kind == UB_STRIDE_CONSTANT;
    json_t *object = json_object();
    set_place(object, reference->place);
    json_object_set_new(object, "instruction", ub_json_text(reference->text));
    json_object_set_new(object, "variable", ub_json_text(reference->variable));
    json_object_set_new(object, "array", ub_json_text(reference->array));
    json_object_set_new(object, "role", json_string(ub_role_name(reference->role)));
    json_object_set_new(object, "access", json_string(reference->access));
    json_object_set_new(object, "width", json_integer(reference->width));
    json_object_set_new(object, "stride_kind", ub_json_text(stride_kinds[reference->stride_kind]));
    json_object_set_new(object, "stride",
                        has_stride ? json_integer(reference->stride) : json_null());
    json_object_set_new(object, "stride_loop", id_json(loop, reference->stride_loop));
    json_object_set_new(object, "dependence", dependence_json(reference));
    json_object_set_new(object, "reason", ub_json_text(reference->pin_reason));
    return object;
}

static void set_balance(json_t *object, const UbBalance *balance) {
    json_object_set_new(object, "balance", real_or_null(balance->balance));
    json_object_set_new(object, "reusable_loads", json_integer(balance->reusable_loads));
    json_object_set_new(object, "jam_factor", json_integer(balance->jam_factor));
    json_object_set_new(object, "balance_after_jam", real_or_null(balance->balance_after_jam));
}

static json_t *loop_json(const UbListedLoop *loop) {
    static const char *const statuses[] = {
        [UB_PATCH_TWIN] = "twin",
        [UB_PATCH_NO_ARRAYS] = "no-arrays",
        [UB_PATCH_REFUSED] = "refused",
    };
    json_t *object = json_object();
    json_object_set_new(object, "id", id_json(loop, loop->number));
    json_object_set_new(object, "function", ub_json_text(loop->function));
    json_object_set_new(object, "symbol", ub_json_text(loop->symbol));
    json_object_set_new(object, "source_function", ub_json_text(loop->source.function));
    json_object_set_new(object, "file", ub_json_text(loop->source.file));
    json_object_set_new(object, "line", positive_or_null(loop->source.line));
    set_place(object, loop->header);
    json_object_set_new(object, "depth", json_integer(loop->depth));
    json_object_set_new(object, "parent", id_json(loop, loop->parent));
    json_object_set_new(object, "instructions", json_integer(loop->instruction_count));
    json_object_set_new(object, "status", json_string(statuses[loop->patchability]));
    json_object_set_new(object, "twin", id_json(loop, loop->twin));
    json_object_set_new(object, "partial", json_boolean(loop->partial));
    json_object_set_new(object, "reason", ub_json_text(loop->reason));
    set_balance(object, &loop->balance);
    json_t *references = json_array();
    for (unsigned i = 0; i < loop->references->len; i++)
        json_array_append_new(
            references,
            reference_json(loop, &g_array_index(loop->references, UbListedReference, i)));
    json_object_set_new(object, "references", references);
    return object;
}

json_t *ub_listing_json(const UbListing *listing) {
    json_t *loops = json_array();
    for (unsigned i = 0; i < listing->loops->len; i++)
        json_array_append_new(loops, loop_json(&g_array_index(listing->loops, UbListedLoop, i)));
    json_t *incomplete = json_array();
    for (unsigned i = 0; i < listing->incomplete->len; i++)
        json_array_append_new(incomplete, ub_json_text(listing->incomplete->pdata[i]));
    return json_pack("{sisosisososo}", "format", FORMAT, "input", ub_json_text(listing->path),
                     "functions", listing->function_count, "incomplete_functions", incomplete,
                     "machine_balance", real_or_null(listing->machine_balance), "loops", loops);
}
