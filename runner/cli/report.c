/* ubound report: shows saved results, merged into one. */
#include "runner/cli/cli.h"
#include "runner/cli/result_files.h"
#include "runner/compare/merge.h"
#include "runner/report/result_reader.h"
#include "runner/report/result_text.h"
#include "runner/report/terminal.h"

static UbResult *read_merged(const UbOperands *paths, GError **error) {
    g_autoptr(UbMerger) merger = ub_merger_new();
    for (int i = 0; i < paths->count; i++) {
        UbResult *part = ub_read_result(paths->items[i], error);
        if (!part)
            return NULL;
        ub_merger_add(merger, part);
    }
    return ub_merger_finish(merger);
}

static bool report_results(const UbOperands *paths, const UbResultFiles *files, GError **error) {
    g_autoptr(UbResult) result = read_merged(paths, error);
    if (!result)
        return false;
    FILE *stream = ub_stream_beside(files);
    g_autofree char *text = ub_result_to_text(result, ub_wants_colour(stream));
    fputs(text, stream);
    return ub_write_result_files(files, result, error);
}

bool ub_command_report(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    g_auto(UbResultFiles) files = {0};
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &files.json, "Also write the result to FILE", "FILE"},
        {"csv", 0, 0, G_OPTION_ARG_FILENAME, &files.csv, "Also write a row for each loop to FILE",
         "FILE"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &files.html,
         "Also write the report as a web page to FILE", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    const UbUsage usage = {
        .operands = "RESULT...",
        .summary = "Shows results that were saved with --json. Several are merged into one.",
        .details = "Example:\n  ubound report result.json --csv loops.csv\n",
        .options = entries,
        .required = 1,
        .takes_more = true,
    };
    UbOperands paths;
    return ub_parse_options(&usage, argc, argv, &paths, error) &&
           ub_check_result_files(&files, (const char *const *)paths.items, error) &&
           report_results(&paths, &files, error);
}
