#include "runner/result/result_json.h"

#include <sys/wait.h>

#include "runner/result/derived.h"
#include "runner/result/machine_json.h"
#include "runner/result/names.h"
#include "runner/result/result_fields.h"

static json_t *list_to_json(const GPtrArray *records, const UbField *fields) {
    json_t *list = json_array();
    for (guint i = 0; records && i < records->len; i++)
        json_array_append_new(list, ub_fields_to_json(fields, records->pdata[i]));
    return list;
}

static json_t *array_to_json(const UbArrayResult *array) {
    json_t *entry = ub_fields_to_json(ub_array_fields, array);
    ub_set_text(entry, "cause", ub_cause_name(array));
    if (array->cause != UB_CAUSE_CONFLICT)
        ub_set_text(entry, "conflicts_with", NULL);
    return entry;
}

static json_t *evidence_to_json(const UbLoopResult *loop, const UbMachine *machine) {
    const UbDiagnosis *diagnosis = loop->diagnosis;
    json_t *entry = ub_fields_to_json(ub_evidence_fields, diagnosis);
    json_object_set_new(entry, "trials", ub_fields_to_json(ub_trial_fields, diagnosis));
    ub_set_number(entry, "bandwidth_share", machine ? ub_bandwidth_share(loop, machine) : NAN);
    ub_set_number(entry, "slower_clock_cost", ub_slower_clock_cost(loop));
    ub_set_integer_if(entry, "jam_factor", diagnosis->jam_factor > 1, diagnosis->jam_factor);
    return entry;
}

static void add_diagnosis(json_t *entry, const UbLoopResult *loop, const UbMachine *machine) {
    const UbDiagnosis *diagnosis = loop->diagnosis, none = {.balance = NAN};
    json_t *arrays = json_array();
    for (guint i = 0; diagnosis && i < diagnosis->arrays->len; i++)
        json_array_append_new(arrays, array_to_json(diagnosis->arrays->pdata[i]));
    json_object_update_new(entry,
                           ub_fields_to_json(ub_diagnosis_fields, diagnosis ? diagnosis : &none));
    json_object_set_new(entry, "arrays", arrays);
    json_object_set_new(entry, "advice",
                        list_to_json(diagnosis ? diagnosis->advice : NULL, ub_advice_fields));
    json_object_set_new(entry, "evidence",
                        diagnosis ? evidence_to_json(loop, machine) : json_null());
}

static json_t *loop_to_json(const UbLoopResult *loop, const UbMachine *machine) {
    json_t *entry = ub_fields_to_json(ub_loop_fields, loop);
    g_autofree char *reason = ub_entry_reason(loop);
    ub_set_text(entry, "reason", reason);
    ub_set_number(entry, "bound_iteration_seconds",
                  loop->iteration_seconds / loop->headroom.estimate);
    json_object_set_new(entry, "members", list_to_json(loop->members, ub_member_fields));
    json_object_set_new(entry, "callers", list_to_json(loop->callers, ub_caller_fields));
    json_object_set_new(entry, "fault_sources",
                        list_to_json(loop->fault_sources, ub_fault_source_fields));
    add_diagnosis(entry, loop, machine);
    json_object_set_new(entry, "code",
                        loop->code.original ? ub_fields_to_json(ub_code_fields, &loop->code)
                                            : json_null());
    return entry;
}

static json_t *program_to_json(const UbProgramResult *program) {
    return program->command ? ub_fields_to_json(ub_program_fields, program) : json_null();
}

static void add_ending(json_t *object, bool has_ended, int status) {
    ub_set_integer_if(object, "exit_status", has_ended && WIFEXITED(status), WEXITSTATUS(status));
    ub_set_integer_if(object, "signal", has_ended && WIFSIGNALED(status), WTERMSIG(status));
}

static json_t *ranks_to_json(const GPtrArray *ranks) {
    json_t *list = json_array();
    for (guint i = 0; i < ranks->len; i++) {
        const UbRankResult *rank = ranks->pdata[i];
        json_t *entry = ub_fields_to_json(ub_rank_fields, rank);
        add_ending(entry, rank->has_ended, rank->wait_status);
        json_object_set_new(entry, "waits", list_to_json(rank->waits, ub_wait_fields));
        json_array_append_new(list, entry);
    }
    return list;
}

json_t *ub_result_to_json(const UbResult *result) {
    json_t *root = json_object(), *loops = json_array();
    ub_set_integer(root, "format", UB_RESULT_FORMAT);
    json_object_set_new(root, "time", ub_fields_to_json(ub_account_fields, &result->time));
    json_object_update_new(root, ub_fields_to_json(ub_result_fields, result));
    add_ending(root, result->has_ended, result->wait_status);
    json_object_set_new(
        root, "warnings",
        ub_json_texts((char *const *)result->warnings->pdata, result->warnings->len));
    json_object_set_new(root, "advice", list_to_json(result->advice, ub_advice_fields));
    json_object_set_new(root, "trials", list_to_json(result->trials, ub_tried_fields));
    json_object_set_new(root, "together",
                        result->together ? ub_fields_to_json(ub_tried_fields, result->together)
                                         : json_null());
    json_object_set_new(root, "original", program_to_json(&result->programs[UB_ORIGINAL]));
    json_object_set_new(root, "patched", program_to_json(&result->programs[UB_PATCHED]));
    for (guint i = 0; i < result->loops->len; i++)
        json_array_append_new(loops, loop_to_json(result->loops->pdata[i], result->machine));
    json_object_set_new(root, "loops", loops);
    json_object_set_new(root, "ranks", ranks_to_json(result->ranks));
    json_object_set_new(root, "waits", list_to_json(result->waits, ub_wait_fields));
    json_object_set_new(root, "machine",
                        result->machine ? ub_figures_to_json(result->machine) : json_null());
    return root;
}
