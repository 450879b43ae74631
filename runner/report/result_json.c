#include "runner/report/result_json.h"

#include <math.h>
#include <sys/wait.h>

#include "runner/compare/judge.h"
#include "runner/machine/figures.h"
#include "runner/report/json_fields.h"
#include "runner/report/why_json.h"

enum { FORMAT = 1 };

static const char *const counter_names[UB_COUNTER_COUNT] = {
    [UB_COUNTER_CYCLES] = "cycles",       [UB_COUNTER_INSTRUCTIONS] = "instructions",
    [UB_COUNTER_L1_MISSES] = "l1_misses", [UB_COUNTER_L2_MISSES] = "l2_misses",
    [UB_COUNTER_L3_MISSES] = "l3_misses",
};

static json_t *list_texts(char *const *texts, guint count) {
    json_t *list = json_array();
    for (guint i = 0; i < count; i++)
        json_array_append_new(list, ub_json_text(texts[i]));
    return list;
}

static void add_details(json_t *entry, const UbLoopResult *loop) {
    ub_set_text(entry, "measured_with", loop->measured_with);
    ub_set_text(entry, "callee", loop->callee);
    ub_set_number(entry, "trip_count", loop->trip_count);
    ub_set_number(entry, "iteration_seconds", loop->iteration_seconds);
    ub_set_number(entry, "bound_iteration_seconds",
                  loop->iteration_seconds / loop->headroom.estimate);
    ub_set_number(entry, "bytes_per_second", loop->bytes_per_second);
    ub_set_integer_if(entry, "vector_bytes", loop->vector_bytes > 0, loop->vector_bytes);
    ub_set_number(entry, "other_headroom", loop->other_headroom);
    json_object_set_new(entry, "waiting", json_boolean(loop->is_waiting));
}

static json_t *loop_to_json(const UbLoopResult *loop, const UbMachine *machine) {
    json_t *entry = json_object();
    ub_set_text(entry, "id", loop->id);
    ub_set_text(entry, "function", loop->function);
    ub_set_text(entry, "source_function", loop->source_function);
    ub_set_text(entry, "object", loop->object);
    ub_set_text(entry, "file", loop->file);
    ub_set_integer_if(entry, "line", loop->line > 0, loop->line);
    ub_set_number(entry, "time_share", loop->time_share);
    ub_set_number(entry, "seconds", loop->seconds);
    ub_set_number(entry, "bound_seconds", loop->bound_seconds);
    ub_set_number(entry, "gain_seconds", loop->gain_seconds);
    ub_set_number(entry, "headroom", loop->headroom.estimate);
    ub_set_number(entry, "headroom_low", loop->headroom.low);
    ub_set_number(entry, "headroom_high", loop->headroom.high);
    ub_set_text(entry, "verdict", ub_verdict_name(loop->verdict));
    json_object_set_new(entry, "borderline", json_boolean(loop->borderline));
    ub_set_text(entry, "method", ub_method_name(loop->method));
    ub_set_text(entry, "variant", loop->variant);
    json_object_set_new(entry, "partial", json_boolean(loop->partial));
    ub_set_text(entry, "reason", loop->reason);
    ub_set_integer(entry, "samples", ub_loop_total(loop, UB_TIME_ORIGINAL).samples);
    add_details(entry, loop);
    ub_add_diagnosis_to_json(entry, loop, machine);
    return entry;
}

static json_t *account_to_json(const UbTimeAccount *account) {
    json_t *time = json_object();
    ub_set_number(time, "judged", account->judged);
    ub_set_number(time, "unknown", account->unknown);
    ub_set_number(time, "outside_loops", account->outside_loops);
    ub_set_number(time, "kernel", account->kernel);
    ub_set_number(time, "waiting", account->waiting);
    return time;
}

static json_t *program_to_json(const UbProgramResult *program) {
    if (!program->command)
        return json_null();
    json_t *entry = json_object();
    json_object_set_new(entry, "command",
                        list_texts(program->command, g_strv_length(program->command)));
    ub_set_number(entry, "cpu_seconds", program->cpu_seconds);
    ub_set_number(entry, "wall_seconds", program->wall_seconds);
    for (int counter = 0; counter < UB_COUNTER_COUNT; counter++)
        ub_set_number(entry, counter_names[counter], round(program->counts[counter]));
    return entry;
}

json_t *ub_result_to_json(const UbResult *result) {
    json_t *root = json_object(), *loops = json_array();
    ub_set_integer(root, "format", FORMAT);
    json_object_set_new(root, "time", account_to_json(&result->time));
    ub_set_number(root, "headroom", result->headroom);
    for (guint i = 0; i < result->loops->len; i++)
        json_array_append_new(loops, loop_to_json(result->loops->pdata[i], result->machine));
    json_object_set_new(root, "loops", loops);
    json_object_set_new(root, "original", program_to_json(&result->programs[UB_ORIGINAL]));
    json_object_set_new(root, "patched", program_to_json(&result->programs[UB_PATCHED]));
    json_object_set_new(root, "machine",
                        result->machine ? ub_figures_to_json(result->machine) : json_null());
    ub_set_text(root, "no_counters_reason", result->no_counters_reason);
    ub_set_integer(root, "runs", result->runs);
    ub_set_integer(root, "samples", result->samples);
    ub_set_integer(root, "threads", result->threads);
    ub_set_number(root, "page_faults", round(result->page_faults));
    int status = result->wait_status;
    ub_set_integer_if(root, "exit_status", result->has_ended && WIFEXITED(status),
                      WEXITSTATUS(status));
    ub_set_integer_if(root, "signal", result->has_ended && WIFSIGNALED(status), WTERMSIG(status));
    json_object_set_new(root, "warnings",
                        list_texts((char *const *)result->warnings->pdata, result->warnings->len));
    return root;
}

bool ub_write_result(const UbResult *result, const char *path, GError **error) {
    if (!path)
        return true;
    json_auto_t *json = ub_result_to_json(result);
    return ub_write_json(path, json, error);
}
