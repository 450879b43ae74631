#include "runner/sweep/load.h"

#include "runner/result/result_reader.h"
#include "ubound/backports.h"

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static UbRunStatus status_of(const json_t *facts) {
    UbRunStatus status = UB_STATUS_OK;
    while (status < UB_STATUS_COUNT &&
           g_strcmp0(text_of(facts, "status"), ub_status_names[status]) != 0)
        status++;
    return status;
}

/* In a suite, an option of `ubound run` is a key. */
static void reword_warnings(UbResult *result) {
    for (guint i = 0; result && i < result->warnings->len; i++) {
        GString *text = g_string_new(result->warnings->pdata[i]);
        ub_string_replace(text, "--repeat ", "the suite's key repeat = ", 0);
        ub_string_replace(text, "ubound got SIGTERM", "the run timed out", 0);
        g_free(result->warnings->pdata[i]);
        result->warnings->pdata[i] = g_string_free(text, false);
    }
}

/* A file that is missing, or left from other commands or sources, adds nothing and is no error. */
static bool load_run(UbSweep *sweep, const char *folder, const json_t *entry, GError **error) {
    g_autofree char *path = g_build_filename(folder, text_of(entry, "file"), NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    json_auto_t *json = ub_read_json(path, error);
    if (!json)
        return false;
    const json_t *facts = json_object_get(json, "sweep");
    UbRunStatus status = status_of(facts);
    if (status == UB_STATUS_COUNT)
        return ub_fail(error, UB_ERROR_INPUT, "%s: is no run of a sweep", path);
    if (g_strcmp0(text_of(facts, "fingerprint"), text_of(entry, "fingerprint")) != 0)
        return true;
    bool has_result = status == UB_STATUS_OK || json_object_get(json, "loops");
    UbResult *result = has_result ? ub_result_from_json(json, error) : NULL;
    if (has_result && !result) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }

    UbSweepRun *run = ub_sweep_add_run(sweep, text_of(entry, "benchmark"));
    const json_t *values = json_object_get(entry, "axes");
    for (guint i = 0; i < sweep->axes->len; i++)
        run->values->pdata[i] = g_strdup(text_of(values, sweep->axes->pdata[i]));
    run->status = status;
    reword_warnings(result);
    run->result = result;
    run->problem = g_strdup(text_of(facts, "problem"));
    run->host = g_strdup(text_of(facts, "host"));
    run->log = g_strdup(text_of(facts, "log"));
    run->file = g_strdup(text_of(entry, "file"));
    return true;
}

static void load_runs(UbSweep *sweep, const char *folder, const json_t *entries) {
    size_t count = json_array_size(entries);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GError) damage = NULL;
        if (!load_run(sweep, folder, json_array_get(entries, i), &damage))
            g_ptr_array_add(sweep->warnings, g_strdup(damage->message));
    }
    if (sweep->runs->len < count)
        g_ptr_array_add(sweep->warnings,
                        g_strdup_printf("the sweep is unfinished: it has %u of its %zu runs",
                                        sweep->runs->len, count));
}

static bool copy_texts(const json_t *list, GPtrArray *texts) {
    for (size_t i = 0; json_is_string(json_array_get(list, i)); i++)
        g_ptr_array_add(texts, g_strdup(json_string_value(json_array_get(list, i))));
    return texts->len == json_array_size(list);
}

static bool lists_runs(const json_t *entries) {
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!text_of(json_array_get(entries, i), "benchmark") ||
            !text_of(json_array_get(entries, i), "file"))
            return false;
    return json_is_array(entries);
}

static bool check_folder(const char *folder, const char *manifest, GError **error) {
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return ub_fail(error, UB_ERROR_INPUT, "%s: %s", folder,
                       g_file_test(folder, G_FILE_TEST_EXISTS)
                           ? "is a file, not the folder of a sweep"
                           : "no such folder");
    return g_file_test(manifest, G_FILE_TEST_IS_REGULAR) ||
           ub_fail(error, UB_ERROR_INPUT,
                   "%s: is not the output of 'ubound sweep': it has no " UB_SWEEP_MANIFEST, folder);
}

UbSweep *ub_sweep_load(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, UB_SWEEP_MANIFEST, NULL);
    json_auto_t *manifest = check_folder(folder, path, error) ? ub_read_json(path, error) : NULL;
    if (!manifest)
        return NULL;
    double format = json_number_value(json_object_get(manifest, "format"));
    if (format > UB_SWEEP_FORMAT) {
        ub_fail(error, UB_ERROR_INPUT, "%s: has format %g, which needs a newer ubound", path,
                format);
        return NULL;
    }
    g_autoptr(UbSweep) sweep = ub_sweep_new(text_of(manifest, "suite"));
    if (format != UB_SWEEP_FORMAT || !sweep->name ||
        !lists_runs(json_object_get(manifest, "runs")) ||
        !copy_texts(json_object_get(manifest, "axes"), sweep->axes) ||
        !copy_texts(json_object_get(manifest, "warnings"), sweep->warnings)) {
        ub_fail(error, UB_ERROR_INPUT, "%s: is not the manifest of a sweep", path);
        return NULL;
    }
    load_runs(sweep, folder, json_object_get(manifest, "runs"));
    return g_steal_pointer(&sweep);
}

GStrv ub_sweep_files(const char *folder, const UbSweep *sweep) {
    GStrv paths = g_new0(char *, sweep->runs->len + 2);
    paths[0] = g_build_filename(folder, UB_SWEEP_MANIFEST, NULL);
    for (guint i = 0; i < sweep->runs->len; i++)
        paths[i + 1] =
            g_build_filename(folder, ((const UbSweepRun *)sweep->runs->pdata[i])->file, NULL);
    return paths;
}
