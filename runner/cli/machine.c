/* ubound machine: shows what the machine can do, and what works on it. */
#include "runner/machine/machine.h"
#include "runner/cli/cli.h"
#include "runner/cli/result_files.h"
#include "runner/machine/facilities.h"
#include "runner/machine/processor.h"
#include "runner/report/machine.h"

static bool show_machine(UbResultFiles *files, bool refreshes, GError **error) {
    if (!ub_check_result_files(files, &(UbInputs){0}, error))
        return false;
    UbMachineReport report = {0};
    report.was_cached = !refreshes && ub_machine_cached(&report.machine);
    if (!report.was_cached && !ub_machine_refresh(&report.machine, error))
        return false;
    g_autofree char *processor = ub_processor_name();
    g_autoptr(GArray) facilities = ub_check_facilities();
    report.processor = processor;
    report.facilities = facilities;
    json_auto_t *json = files->json ? ub_machine_report_json(&report) : NULL;
    bool is_written = ub_write_json_file(files, json, error);
    ub_machine_report_print(&report, ub_stream_beside(files));
    return is_written;
}

bool ub_command_machine(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    g_auto(UbResultFiles) files = {0};
    gboolean refreshes = false;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &files.json,
         "Also write the report as JSON; - is standard output", "FILE"},
        {"refresh", 0, 0, G_OPTION_ARG_NONE, &refreshes,
         "Measure again, and replace the cached figures", NULL},
        {0},
    };
    const UbUsage usage = {
        .operands = "",
        .summary = "Measures the clock, caches, memory and arithmetic of one core, and says what\n"
                   "works here and how to enable what does not.",
        .details =
            "The figures are cached in $XDG_CACHE_HOME/ubound (by default ~/.cache/ubound),\n"
            "where 'ubound run --why' finds them.\n",
        .options = entries,
    };
    UbOperands operands;
    return ub_parse_options(&usage, argc, argv, &operands, error) &&
           show_machine(&files, refreshes, error);
}
