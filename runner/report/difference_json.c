#include "runner/report/difference.h"
#include "runner/result/json_fields.h"
#include "runner/result/names.h"

enum { FORMAT = 1 };

static const char *const version_names[UB_VERSION_COUNT] = {"before", "after"};

static const char *const pairing_names[UB_PAIRED_COUNT] = {[UB_PAIRED_BY_TEXT] = "text",
                                                           [UB_PAIRED_BY_FUNCTION] = "function",
                                                           [UB_PAIRED_AS_LAST] = "last",
                                                           [UB_PAIRED_AS_POOL] = "pool"};

static const UbField split_fields[] = {
    UB_FIELD("seconds", AMOUNT, UbTimeSplit, seconds),
    UB_FIELD("instruction_seconds", AMOUNT, UbTimeSplit, instructions),
    UB_FIELD("memory_seconds", AMOUNT, UbTimeSplit, memory),
    UB_FIELD("access_seconds", AMOUNT, UbTimeSplit, access),
    UB_FIELD("other_seconds", AMOUNT, UbTimeSplit, other),
    UB_FIELD("kernel_seconds", AMOUNT, UbTimeSplit, kernel),
    UB_FIELD("page_faults", AMOUNT, UbTimeSplit, page_faults),
    {0},
};

static json_t *list_ids(const GPtrArray *loops) {
    json_t *ids = json_array();
    for (guint i = 0; i < loops->len; i++)
        json_array_append_new(ids, ub_json_text(((const UbLoopResult *)loops->pdata[i])->id));
    return ids;
}

static json_t *change_to_json(const UbChange *change) {
    json_t *entry = json_object();
    if (change->pair) {
        ub_set_text(entry, "function", ub_changed_loop(change, UB_AFTER)->function);
        ub_set_text(entry, "kind", ub_kind_names[ub_changed_loop(change, UB_AFTER)->kind]);
        ub_set_text(entry, "paired_by", pairing_names[change->pair->by]);
    }
    ub_set_number(entry, "growth", change->growth);
    ub_set_number(entry, "growth_low", change->ratio.low - 1);
    ub_set_number(entry, "growth_high", change->ratio.high - 1);
    ub_set_text(entry, "outcome", ub_outcome_names[change->outcome]);
    ub_set_number(entry, "headroom_won", change->won);
    for (int version = 0; version < UB_VERSION_COUNT; version++) {
        json_t *times = ub_fields_to_json(split_fields, &change->times[version]);
        ub_set_number(times, "headroom", change->headrooms[version]);
        if (change->pair)
            json_object_set_new(times, "ids", list_ids(change->pair->loops[version]));
        json_object_set_new(entry, version_names[version], times);
    }
    return entry;
}

json_t *ub_difference_to_json(const UbDifference *difference) {
    json_t *root = json_pack("{si}", "format", FORMAT), *loops = json_array();
    json_object_update_new(root, change_to_json(&difference->whole));
    ub_set_integer_if(root, "pairs", difference->ran_in_turn, difference->results[UB_BEFORE]->runs);
    ub_set_number(root, "wall_growth", difference->wall_ratio.estimate - 1);
    ub_set_number(root, "wall_growth_low", difference->wall_ratio.low - 1);
    ub_set_number(root, "wall_growth_high", difference->wall_ratio.high - 1);
    for (int version = 0; version < UB_VERSION_COUNT; version++) {
        json_t *side = json_object_get(root, version_names[version]);
        ub_set_number(side, "headroom_low", difference->results[version]->headroom.low);
        ub_set_number(side, "headroom_high", difference->results[version]->headroom.high);
    }
    for (guint i = 0; i < difference->changes->len; i++)
        json_array_append_new(loops,
                              change_to_json(&g_array_index(difference->changes, UbChange, i)));
    json_object_set_new(root, "loops", loops);
    return root;
}
