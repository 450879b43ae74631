#include "runner/result/result_reader.h"

#include <errno.h>
#include <sys/wait.h>

#include "runner/result/machine_json.h"
#include "runner/result/result_fields.h"
#include "ubound/backports.h"

enum { MOST_MEBIBYTES = 64, MEBIBYTE = 1 << 20, CHUNK = 1 << 16 };
enum { HIGHEST_STATUS = 255 };

json_t *ub_parse_json(const char *bytes, size_t size, GError **error) {
    static const char mark[] = "\xef\xbb\xbf";
    size_t skipped = g_strstr_len(bytes, (gssize)MIN(size, strlen(mark)), mark) ? strlen(mark) : 0;
    json_error_t problem;
    json_t *json = json_loadb(bytes + skipped, size - skipped, 0, &problem);
    if (!json)
        ub_fail(error, UB_ERROR_INPUT, "line %d is not JSON: %s", MAX(problem.line, 1),
                problem.text);
    return json;
}

static bool read_bytes(const char *path, GString *bytes, GError **error) {
    FILE *file = fopen(path, "re");
    char chunk[CHUNK];
    for (size_t size = 1; file && size > 0 && bytes->len <= (size_t)MOST_MEBIBYTES * MEBIBYTE;)
        g_string_append_len(bytes, chunk, (gssize)(size = fread(chunk, 1, sizeof chunk, file)));
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause)
        return ub_fail(error, UB_ERROR_INPUT, "%s", g_strerror(cause));
    return bytes->len <= (size_t)MOST_MEBIBYTES * MEBIBYTE ||
           ub_fail(error, UB_ERROR_INPUT, "is larger than the limit of %d MiB", MOST_MEBIBYTES);
}

json_t *ub_read_json(const char *path, GError **error) {
    g_autoptr(GString) bytes = g_string_new(NULL);
    json_t *json =
        read_bytes(path, bytes, error) ? ub_parse_json(bytes->str, bytes->len, error) : NULL;
    if (!json)
        g_prefix_error(error, "%s: ", path);
    return json;
}

static bool read_part(const json_t *object, const char *key, const UbField *fields, void *record,
                      GError **error) {
    if (ub_fields_from_json(fields, json_object_get(object, key), record, error))
        return true;
    g_prefix_error(error, "%s: ", key);
    return false;
}

typedef bool ReadItem(const json_t *item, void *owner, GError **error);

static bool read_list(const json_t *object, const char *key, ReadItem *read_item, void *owner,
                      GError **error) {
    const json_t *list = json_object_get(object, key);
    if (list && !json_is_null(list) && !json_is_array(list))
        return ub_fail(error, UB_ERROR_INPUT, "'%s' is not a list", key);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!read_item(json_array_get(list, i), owner, error)) {
            g_prefix_error(error, "%s[%zu]: ", key, i);
            return false;
        }
    return true;
}

static bool require(bool is_there, const char *key, GError **error) {
    return is_there || ub_fail(error, UB_ERROR_INPUT, "has no '%s'", key);
}

static bool read_array(const json_t *item, void *diagnosis, GError **error) {
    return ub_fields_from_json(ub_array_fields, item, ub_diagnosis_add_array(diagnosis), error);
}

static bool read_advice(const json_t *item, void *list, GError **error) {
    UbAdvice *advice = ub_advice_list_add(list);
    return ub_fields_from_json(ub_advice_fields, item, advice, error) &&
           require(advice->kind, "kind", error) && require(advice->text, "text", error);
}

static bool read_diagnosis(const json_t *item, UbLoopResult *loop, GError **error) {
    const json_t *evidence = json_object_get(item, "evidence");
    UbDiagnosis *diagnosis = loop->diagnosis = ub_diagnosis_new();
    if (!ub_fields_from_json(ub_diagnosis_fields, item, diagnosis, error) ||
        !read_part(item, "evidence", ub_evidence_fields, diagnosis, error) ||
        !read_part(evidence, "trials", ub_trial_fields, diagnosis, error) ||
        !read_list(item, "arrays", read_array, diagnosis, error) ||
        !read_list(item, "advice", read_advice, diagnosis->advice, error))
        return false;
    if (!json_is_object(evidence) && diagnosis->limit == UB_LIMIT_UNKNOWN &&
        diagnosis->arrays->len + diagnosis->advice->len == 0 && isnan(diagnosis->balance))
        g_clear_pointer(&loop->diagnosis, ub_diagnosis_free);
    return true;
}

static bool check_code(const UbLoopCode *code, GError **error) {
    return !code->patched ||
           (code->original && g_strv_length(code->original) == g_strv_length(code->patched)) ||
           ub_fail(error, UB_ERROR_INPUT, "code: 'original' and 'patched' differ in length");
}

/* Other tools may write only the fields from which these follow. */
static void derive_missing(UbLoopResult *loop) {
    bool is_judged = loop->verdict != UB_VERDICT_UNKNOWN;
    if (!loop->id)
        loop->id = g_strdup(loop->function);
    if (isnan(loop->bound_seconds))
        loop->bound_seconds = loop->seconds / loop->headroom.estimate;
    if (is_judged && isnan(loop->gain_seconds))
        loop->gain_seconds = fmax(loop->seconds - loop->bound_seconds, 0);
    if (is_judged)
        ub_set_reason(loop, UB_REASON_NONE, NULL);
    else if (!loop->reason)
        ub_set_reason(loop, UB_REASON_NOT_MEASURED, NULL);
}

static bool read_reason(const json_t *item, UbLoopResult *loop, GError **error) {
    const json_t *sentence = json_object_get(item, "reason");
    if (sentence && !json_is_null(sentence) && !json_is_string(sentence))
        return ub_fail(error, UB_ERROR_INPUT, "'reason' is not a string");
    ub_set_reason_sentence(loop, json_string_value(sentence));
    return true;
}

static double seconds_of_share(const UbLoopResult *entry, double share) {
    return entry->time_share > 0 ? share / entry->time_share * entry->seconds : 0;
}

static bool read_member(const json_t *item, void *entry, GError **error) {
    UbLoopResult *pool = entry;
    UbMember *member = ub_add_member(pool);
    if (!ub_fields_from_json(ub_member_fields, item, member, error) ||
        !require(!isnan(member->time_share), "time_share", error))
        return false;
    if (isnan(member->seconds))
        member->seconds = seconds_of_share(pool, member->time_share);
    return true;
}

static bool read_caller(const json_t *item, void *record, GError **error) {
    const UbLoopResult *entry = record;
    const UbCaller empty = {ub_call_path_new(), NAN, {NAN, NAN, NAN}, .time_share = NAN};
    UbCaller *caller = ub_memdup(&empty, sizeof empty);
    g_ptr_array_add(entry->callers, caller);
    if (!ub_fields_from_json(ub_caller_fields, item, caller, error) ||
        !require(!isnan(caller->time_share), "time_share", error))
        return false;
    if (isnan(caller->seconds))
        caller->seconds = seconds_of_share(entry, caller->time_share);
    return true;
}

static bool read_fault_source(const json_t *item, void *sources, GError **error) {
    UbFaultSource *source = g_new0(UbFaultSource, 1);
    g_ptr_array_add(sources, source);
    return ub_fields_from_json(ub_fault_source_fields, item, source, error);
}

static bool read_loop(const json_t *item, void *result, GError **error) {
    UbLoopResult *loop = ub_result_add_loop(result);
    loop->kind = UB_ENTRY_UNSTATED;
    if (!ub_fields_from_json(ub_loop_fields, item, loop, error) ||
        !read_reason(item, loop, error) || !require(loop->function, "function", error) ||
        !require(!isnan(loop->time_share), "time_share", error) ||
        !require(!isnan(loop->seconds), "seconds", error) ||
        !require(loop->verdict == UB_VERDICT_UNKNOWN || loop->headroom.estimate > 0, "headroom",
                 error))
        return false;
    derive_missing(loop);
    return read_list(item, "members", read_member, loop, error) &&
           read_list(item, "callers", read_caller, loop, error) &&
           read_list(item, "fault_sources", read_fault_source, loop->fault_sources, error) &&
           read_part(item, "code", ub_code_fields, &loop->code, error) &&
           check_code(&loop->code, error) && read_diagnosis(item, loop, error);
}

static bool read_warning(const json_t *item, void *result, GError **error) {
    if (!json_is_string(item))
        return ub_fail(error, UB_ERROR_INPUT, "is not a string");
    g_ptr_array_add(((UbResult *)result)->warnings, g_strdup(json_string_value(item)));
    return true;
}

typedef struct {
    int exit_status, signal;
} Ending;

static bool read_ending(const json_t *object, bool *has_ended, int *wait_status, GError **error) {
    static const UbField fields[] = {UB_FIELD("exit_status", COUNT, Ending, exit_status),
                                     UB_FIELD("signal", COUNT, Ending, signal),
                                     {0}};
    Ending ending = {.exit_status = -1};
    if (!ub_fields_from_json(fields, object, &ending, error))
        return false;
    if (ending.exit_status > HIGHEST_STATUS || ending.signal >= NSIG)
        return ub_fail(error, UB_ERROR_INPUT, "has an exit status or a signal that does not exist");
    *has_ended = ending.exit_status >= 0 || ending.signal > 0;
    *wait_status = ending.signal ? ending.signal : W_EXITCODE(MAX(ending.exit_status, 0), 0);
    return true;
}

static bool read_wait(const json_t *item, void *waits, GError **error) {
    return ub_fields_from_json(ub_wait_fields, item, ub_add_wait(waits), error);
}

static bool read_rank(const json_t *item, void *result, GError **error) {
    UbRankResult *rank = ub_result_add_rank(result);
    return ub_fields_from_json(ub_rank_fields, item, rank, error) &&
           read_ending(item, &rank->has_ended, &rank->wait_status, error) &&
           read_list(item, "waits", read_wait, rank->waits, error);
}

static bool read_tried(const json_t *item, UbTriedChange *change, GError **error) {
    return ub_fields_from_json(ub_tried_fields, item, change, error) &&
           require(change->kind, "kind", error);
}

static bool read_trial(const json_t *item, void *trials, GError **error) {
    UbTriedChange *change = ub_tried_change_new(NULL);
    g_ptr_array_add(trials, change);
    return read_tried(item, change, error);
}

static bool read_trials(const json_t *json, UbResult *result, GError **error) {
    const json_t *together = json_object_get(json, "together");
    result->together = json_is_object(together) ? ub_tried_change_new(NULL) : NULL;
    return read_list(json, "trials", read_trial, result->trials, error) &&
           (!result->together || read_tried(together, result->together, error));
}

static bool read_machine(json_t *figures, UbResult *result, GError **error) {
    if (!figures || json_is_null(figures))
        return true;
    result->machine = g_new(UbMachine, 1);
    return ub_figures_from_json(figures, result->machine) ||
           ub_fail(error, UB_ERROR_INPUT, "'machine' does not hold a machine's figures");
}

static bool check_format(const json_t *json, GError **error) {
    double format = json_number_value(json_object_get(json, "format"));
    const char *problem =
        json_string_value(json_object_get(json_object_get(json, "sweep"), "problem"));
    if (problem && !json_object_get(json, "loops"))
        return ub_fail(error, UB_ERROR_INPUT, "is of a run without a result: %s", problem);
    if (format > UB_RESULT_FORMAT)
        return ub_fail(error, UB_ERROR_INPUT, "has format %g, which needs a newer ubound", format);
    return (format == UB_RESULT_FORMAT && json_is_array(json_object_get(json, "loops")) &&
            json_is_object(json_object_get(json, "time"))) ||
           ub_fail(error, UB_ERROR_INPUT, "is no result of 'ubound run' or 'ubound compare'");
}

static void derive_total(UbResult *result) {
    double *total = &result->programs[UB_ORIGINAL].cpu_seconds;
    for (guint i = 0; isnan(*total) && i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        *total = loop->time_share > 0 ? loop->seconds / loop->time_share : NAN;
    }
    if (isnan(result->kernel_seconds))
        result->kernel_seconds = result->time.kernel * *total;
}

UbResult *ub_result_from_json(json_t *json, GError **error) {
    g_autoptr(UbResult) result = ub_result_new();
    result->runs = result->threads = 1;
    result->kernel_seconds = NAN;
    if (!check_format(json, error) || !ub_fields_from_json(ub_result_fields, json, result, error) ||
        !read_part(json, "time", ub_account_fields, &result->time, error) ||
        !read_part(json, "original", ub_program_fields, &result->programs[UB_ORIGINAL], error) ||
        !read_part(json, "patched", ub_program_fields, &result->programs[UB_PATCHED], error) ||
        !read_ending(json, &result->has_ended, &result->wait_status, error) ||
        !read_machine(json_object_get(json, "machine"), result, error) ||
        !read_list(json, "warnings", read_warning, result, error) ||
        !read_list(json, "advice", read_advice, result->advice, error) ||
        !read_trials(json, result, error) || !read_list(json, "ranks", read_rank, result, error) ||
        !read_list(json, "waits", read_wait, result->waits, error) ||
        !read_list(json, "loops", read_loop, result, error))
        return NULL;
    derive_total(result);
    /* JSON has no infinity. */
    if (!isnan(result->headroom.low) && isnan(result->headroom.high))
        result->headroom.high = INFINITY;
    ub_sort_ranks(result);
    return g_steal_pointer(&result);
}

UbResult *ub_read_result(const char *path, GError **error) {
    json_auto_t *json = ub_read_json(path, error);
    UbResult *result = json ? ub_result_from_json(json, error) : NULL;
    if (json && !result)
        g_prefix_error(error, "%s: ", path);
    return result;
}
