#include "runner/report/why_json.h"

#include "runner/compare/explain.h"
#include "runner/compare/misses.h"
#include "runner/report/json_fields.h"

static json_t *array_to_json(const UbArrayResult *array) {
    json_t *entry = json_object();
    ub_set_text(entry, "name", array->name);
    ub_set_number(entry, "stall_share", array->stall_share);
    ub_set_number(entry, "stall_seconds", array->stall_seconds);
    ub_set_text(entry, "file", array->file);
    ub_set_integer_if(entry, "line", array->line > 0, array->line);
    json_object_set_new(entry, "loaded", json_boolean(array->is_loaded));
    json_object_set_new(entry, "stored", json_boolean(array->is_stored));
    ub_set_integer_if(entry, "element_bytes", array->element_bytes > 0, array->element_bytes);
    ub_set_text(entry, "pattern", ub_pattern_name(array->pattern));
    ub_set_number(entry, "stride", array->stride);
    ub_set_number(entry, "outer_stride", array->outer_stride);
    ub_set_number(entry, "footprint", array->footprint);
    ub_set_number(entry, "line_use", array->line_use);
    ub_set_number(entry, "new_lines", array->new_lines);
    ub_set_number(entry, "new_pages", array->new_pages);
    ub_set_number(entry, "set_share", array->set_share);
    ub_set_text(entry, "cause", ub_cause_name(array));
    ub_set_text(entry, "conflicts_with",
                array->cause == UB_CAUSE_CONFLICT ? array->shares_sets_with : NULL);
    return entry;
}

static json_t *advice_to_json(const UbAdvice *advice) {
    json_t *entry = json_object();
    ub_set_text(entry, "kind", advice->kind);
    ub_set_text(entry, "text", advice->text);
    ub_set_number(entry, "most_gain", advice->most_gain);
    json_object_set_new(entry, "timed", json_boolean(advice->is_timed));
    return entry;
}

static json_t *evidence_to_json(const UbLoopResult *loop, const UbMachine *machine) {
    const UbDiagnosis *diagnosis = loop->diagnosis;
    json_t *entry = json_object(), *trials = json_object();
    json_object_set_new(entry, "limit_timed", json_boolean(diagnosis->limit_is_timed));
    for (int trial = 0; trial < UB_TRIAL_COUNT; trial++)
        ub_set_number(trials, ub_trial_name(trial), diagnosis->trials[trial]);
    json_object_set_new(entry, "trials", trials);
    ub_set_number(entry, "bandwidth_share", ub_bandwidth_share(loop, machine));
    ub_set_number(entry, "slower_clock_cost", ub_slower_clock_cost(loop));
    ub_set_number(entry, "iterations", diagnosis->iterations);
    ub_set_number(entry, "instructions", diagnosis->instructions);
    ub_set_number(entry, "float_operations", diagnosis->float_operations);
    ub_set_number(entry, "chain_cycles", diagnosis->chain_cycles);
    ub_set_number(entry, "divider_cycles", diagnosis->divider_cycles);
    ub_set_integer(entry, "reusable_loads", diagnosis->reusable_loads);
    ub_set_integer_if(entry, "jam_factor", diagnosis->jam_factor > 1, diagnosis->jam_factor);
    ub_set_number(entry, "balance_after_jam", diagnosis->balance_after_jam);
    return entry;
}

void ub_add_diagnosis_to_json(json_t *entry, const UbLoopResult *loop, const UbMachine *machine) {
    const UbDiagnosis *diagnosis = machine ? loop->diagnosis : NULL;
    json_t *arrays = json_array(), *advice = json_array();
    for (guint i = 0; diagnosis && i < diagnosis->arrays->len; i++)
        json_array_append_new(arrays, array_to_json(diagnosis->arrays->pdata[i]));
    for (guint i = 0; diagnosis && i < diagnosis->advice->len; i++)
        json_array_append_new(advice, advice_to_json(diagnosis->advice->pdata[i]));
    ub_set_text(entry, "limit", diagnosis ? ub_limit_name(diagnosis->limit) : NULL);
    json_object_set_new(entry, "arrays", arrays);
    ub_set_number(entry, "balance", diagnosis ? diagnosis->balance : NAN);
    json_object_set_new(entry, "advice", advice);
    json_object_set_new(entry, "evidence",
                        diagnosis ? evidence_to_json(loop, machine) : json_null());
}
