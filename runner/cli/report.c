/* ubound report: shows saved results, merged into one, or the folder of a sweep. */
#include "runner/cli/cli.h"
#include "runner/cli/result_files.h"
#include "runner/judge/merge.h"
#include "runner/report/result_text.h"
#include "runner/report/sweep_text.h"
#include "runner/report/terminal.h"
#include "runner/result/result_reader.h"
#include "runner/sweep/load.h"

static UbResult *read_merged(const UbOperands *paths, GError **error) {
    g_autoptr(UbMerger) merger = ub_merger_new();
    for (int i = 0; i < paths->count; i++) {
        if (g_file_test(paths->items[i], G_FILE_TEST_IS_DIR)) {
            ub_fail(error, UB_ERROR_INPUT, "%s is a folder; a sweep is shown alone, and not merged",
                    paths->items[i]);
            return NULL;
        }
        UbResult *part = ub_read_result(paths->items[i], error);
        if (!part)
            return NULL;
        ub_merger_add(merger, part);
    }
    return ub_merger_finish(merger);
}

static bool report_results(const UbOperands *paths, UbResultFiles *files, GError **error) {
    if (!ub_check_result_files(files, &(UbInputs){.paths = (const char *const *)paths->items},
                               error))
        return false;
    g_autoptr(UbResult) result = read_merged(paths, error);
    if (!result)
        return false;
    bool is_written = ub_write_result_files(files, result, error);
    FILE *stream = ub_stream_beside(files);
    g_autofree char *text = ub_result_to_text(result, ub_wants_colour(stream));
    fputs(text, stream);
    return is_written;
}

static bool report_sweep(const char *folder, UbResultFiles *files, GError **error) {
    if (files->json)
        return ub_fail(error, UB_ERROR_INPUT,
                       "--json is for results; a sweep has a file for each run in %s/runs", folder);
    g_autoptr(UbSweep) sweep = ub_sweep_load(folder, error);
    if (!sweep)
        return false;
    g_auto(GStrv) inputs = ub_sweep_files(folder, sweep);
    if (!ub_check_result_files(files, &(UbInputs){.paths = (const char *const *)inputs}, error))
        return false;
    bool is_written = ub_write_sweep_files(files, sweep, error);
    FILE *stream = ub_stream_beside(files);
    g_autofree char *text = ub_sweep_to_text(sweep, ub_wants_colour(stream));
    fputs(text, stream);
    return is_written;
}

bool ub_command_report(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    g_auto(UbResultFiles) files = {0};
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &files.json, "Also write the result to FILE", "FILE"},
        {"csv", 0, 0, G_OPTION_ARG_FILENAME, &files.csv, "Also write a row for each loop to FILE",
         "FILE"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &files.html,
         "Also write the report as a web page to FILE", "FILE"},
        {0},
    };
    const UbUsage usage = {
        .operands = "RESULT... | SWEEP_FOLDER",
        .summary = "Shows results that were saved with --json. Several are merged into one:\nthe "
                   "sum of different ranks, or the mean of repeated runs.",
        .details = "Examples:\n  ubound report result.json --csv loops.csv\n  ubound report "
                   "out.*.json --html job.html\n",
        .options = entries,
        .required = 1,
        .takes_more = true,
    };
    UbOperands paths;
    if (!ub_parse_options(&usage, argc, argv, &paths, error))
        return false;
    return paths.count == 1 && g_file_test(paths.items[0], G_FILE_TEST_IS_DIR)
               ? report_sweep(paths.items[0], &files, error)
               : report_results(&paths, &files, error);
}
