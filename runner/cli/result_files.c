#include "runner/cli/result_files.h"

#include "runner/report/csv.h"
#include "runner/report/html.h"
#include "runner/report/result_json.h"

void ub_result_files_clear(UbResultFiles *files) {
    g_free(files->json);
    g_free(files->csv);
    g_free(files->html);
}

static bool are_same(const char *one, const char *other) {
    g_autofree char *a = one ? g_canonicalize_filename(one, NULL) : NULL;
    g_autofree char *b = other ? g_canonicalize_filename(other, NULL) : NULL;
    return a && b && g_str_equal(a, b) && !g_str_equal(a, "/dev/null");
}

bool ub_check_result_files(const UbResultFiles *files, const char *const inputs[], GError **error) {
    const char *const paths[] = {files->json, files->csv, files->html};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (are_same(paths[i], paths[(i + 1) % G_N_ELEMENTS(paths)]))
            return ub_fail(error, UB_ERROR_INPUT, "two outputs would both go to %s", paths[i]);
        if (!ub_check_output(paths[i], inputs, error))
            return false;
    }
    return true;
}

FILE *ub_stream_beside(const UbResultFiles *files) {
    bool is_free = ub_report_stream(files->json) == stdout &&
                   ub_report_stream(files->csv) == stdout &&
                   ub_report_stream(files->html) == stdout;
    return is_free ? stdout : stderr;
}

bool ub_write_text(const char *path, char *text, GError **error) {
    g_autofree char *owned = text;
    return ub_write_output(path, owned, strlen(owned), error);
}

bool ub_write_result_files(const UbResultFiles *files, const UbResult *result, GError **error) {
    return ub_write_result(result, files->json, error) &&
           (!files->csv || ub_write_text(files->csv, ub_result_to_csv(result), error)) &&
           (!files->html || ub_write_text(files->html, ub_result_to_html(result), error));
}
