#include "runner/cli/result_files.h"

#include <signal.h>

#include "runner/fit/charts.h"
#include "runner/html/html.h"
#include "runner/result/csv.h"
#include "runner/result/result_json.h"

typedef struct {
    const char *items[UB_RESULT_FILE_COUNT];
} Paths;

static Paths paths_of(const UbResultFiles *files) {
    return (Paths){{files->json, files->csv, files->html, files->text}};
}

void ub_result_files_clear(UbResultFiles *files) {
    g_free(files->json);
    g_free(files->csv);
    g_free(files->html);
    g_free(files->text);
    for (int i = 0; i < UB_RESULT_FILE_COUNT; i++)
        ub_file_watch_free(files->watches[i]);
}

/* Takes the failure. Returns false, as ub_fail does. */
static bool add_failure(GError **error, GError *failure) {
    if (error && *error) {
        g_prefix_error(&failure, "%s; ", (*error)->message);
        g_clear_error(error);
    }
    g_propagate_error(error, failure);
    return false;
}

static bool check_file(UbResultFiles *files, int index, const UbInputs *inputs, GError **error) {
    const Paths paths = paths_of(files);
    const char *path = paths.items[index];
    for (int i = 0; i < index; i++)
        if (paths.items[i] && ub_are_same_output(paths.items[i], path))
            return ub_fail(error, UB_ERROR_INPUT, "two outputs would both go to %s", path);
    if (!ub_check_not_input(path, inputs, error) || !ub_check_writable(path, error))
        return false;
    if (ub_is_appended_to(path))
        return true;
    files->watches[index] = ub_file_watch_new(path, error);
    return files->watches[index] != NULL;
}

bool ub_check_result_files(UbResultFiles *files, const UbInputs *inputs, GError **error) {
    const Paths paths = paths_of(files);
    bool is_good = true;
    for (int i = 0; i < UB_RESULT_FILE_COUNT; i++) {
        GError *failure = NULL;
        if (paths.items[i] && !check_file(files, i, inputs, &failure))
            is_good = add_failure(error, failure);
    }
    return is_good;
}

FILE *ub_stream_beside(const UbResultFiles *files) {
    const Paths paths = paths_of(files);
    for (int i = 0; i < UB_RESULT_FILE_COUNT; i++)
        if (ub_report_stream(paths.items[i]) != stdout)
            return stderr;
    return stdout;
}

/* Such a signal would end the process before the next file. */
static void survive_failed_writes(const char *const texts[]) {
    int count = 0;
    for (int i = 0; i < UB_RESULT_FILE_COUNT; i++)
        count += texts[i] != NULL;
    if (count > 1) {
        signal(SIGPIPE, SIG_IGN);
        signal(SIGXFSZ, SIG_IGN);
    }
}

bool ub_write_contents(const UbResultFiles *files, const UbResultContents *contents,
                       GError **error) {
    g_autofree char *json = files->json && contents->json ? ub_json_to_text(contents->json) : NULL;
    bool is_good = json || !files->json ||
                   ub_fail(error, UB_ERROR_FAILED, "cannot encode %s as JSON", files->json);
    const Paths paths = paths_of(files);
    const char *const texts[] = {json, contents->csv, contents->html, contents->text};
    survive_failed_writes(texts);
    for (int i = 0; i < UB_RESULT_FILE_COUNT; i++) {
        if (!paths.items[i] || !texts[i])
            continue;
        bool is_text = texts[i] == contents->text;
        size_t size = is_text ? contents->text_size : strlen(texts[i]);
        UbWriter *write_file = is_text ? ub_write_derived_output : ub_write_output;
        GError *failure = NULL;
        if (files->watches[i]
                ? !ub_write_watched(files->watches[i], write_file, texts[i], size, &failure)
                : !write_file(paths.items[i], texts[i], size, &failure))
            is_good = add_failure(error, failure);
    }
    return is_good;
}

bool ub_write_json_file(const UbResultFiles *files, const json_t *json, GError **error) {
    return ub_write_contents(files, &(UbResultContents){.json = json}, error);
}

bool ub_write_result_files(const UbResultFiles *files, const UbResult *result, GError **error) {
    json_auto_t *json = files->json ? ub_result_to_json(result) : NULL;
    g_autofree char *csv = files->csv ? ub_result_to_csv(result) : NULL;
    g_autofree char *html = files->html ? ub_result_to_html(result) : NULL;
    return ub_write_contents(files, &(UbResultContents){json, csv, .html = html}, error);
}

bool ub_write_sweep_files(const UbResultFiles *files, const UbSweep *sweep, GError **error) {
    g_autofree char *csv = files->csv ? ub_sweep_to_csv(sweep) : NULL;
    g_autoptr(GPtrArray) charts = files->html ? ub_size_charts(sweep) : NULL;
    g_autofree char *html = files->html ? ub_sweep_to_html(sweep, charts) : NULL;
    return ub_write_contents(files, &(UbResultContents){.csv = csv, .html = html}, error);
}
