/* ubound try: diagnoses a program, and times the changes that this supports. */
#include <math.h>

#include "runner/cli/cli.h"
#include "runner/cli/repeated_input.h"
#include "runner/cli/result_files.h"
#include "runner/judge/explain.h"
#include "runner/judge/judge.h"
#include "runner/machine/machine.h"
#include "runner/report/result_text.h"
#include "runner/report/terminal.h"
#include "runner/run/repeats.h"
#include "runner/trace/clock.h"
#include "runner/trace/ending.h"
#include "runner/try/candidates.h"
#include "runner/try/trials.h"
#include "ubound/backports.h"

#define DEFAULT_BUDGET 120

static const double overhead = 0.1, share_for_repeats = 0.1;

typedef struct {
    UbResultFiles files;
    GStrv only, command;
    double budget;
} Options;

static void clear_options(Options *options) {
    ub_result_files_clear(&options->files);
    g_strfreev(options->only);
    g_strfreev(options->command);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, clear_options)

static bool parse_options(int argc, char **argv, Options *options, GError **error) {
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options->files.json, "Also write the result to FILE",
         "FILE"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &options->files.html,
         "Also write the report as a web page to FILE", "FILE"},
        {"only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->only,
         "Try only keep-memory, huge-pages or prefetch; may be repeated", "KIND"},
        {"budget", 0, 0, G_OPTION_ARG_DOUBLE, &options->budget,
         "Stop after about this long (default " G_STRINGIFY(DEFAULT_BUDGET) ")", "SECONDS"},
        {0},
    };
    const UbUsage usage = {
        .operands = "[--] PROGRAM [ARGS]",
        .summary = "Measures a program, makes the changes that its diagnosis supports without its "
                   "source,\n"
                   "and times each against the unchanged program.",
        .details = "The program runs many times, with the same input and without its output.\n\n"
                   "Example:\n  ubound try -- ./solver input.dat\n",
        .options = entries,
        .required = 1,
        .takes_more = true,
    };
    g_autoptr(GPtrArray) words = ub_separate_program(argc, argv, entries, NULL);
    UbOperands operands;
    if (!ub_parse_options(&usage, (int)words->len - 1, (char **)words->pdata, &operands, error))
        return false;
    options->command = g_strdupv(operands.items);
    for (char **kind = options->only; kind && *kind; kind++)
        if (!g_strv_contains(ub_kinds_to_try, *kind))
            return ub_fail(error, UB_ERROR_INPUT,
                           "--only takes keep-memory, huge-pages or prefetch, not '%s'", *kind);
    return ub_check_seconds("--budget", options->budget, error) &&
           ub_check_result_files(
               &options->files, &(UbInputs){.words = (const char *const *)options->command}, error);
}

/* A program that fails at once would pass for one that has nothing to gain. */
static UbResult *diagnose(const Options *options, const UbMachine *machine, GError **error) {
    const UbSessionSetup setup = {
        .program = {(const char *const *)options->command, .discards_output = true},
        .repeats_for_verdicts = true,
        .overhead = overhead,
        .machine = machine};
    g_autoptr(UbSession) session = ub_session_new(&setup);
    UbRunEnding ending;
    ub_show_progress("Measuring the program");
    g_autoptr(UbResult) result =
        ub_repeat_session(session, 1, share_for_repeats * options->budget, &ending, error);
    if (!result)
        return NULL;
    int status = ub_session_end_run(session);
    if (ending.signal || ending.is_discarded) {
        ub_fail(error, UB_ERROR_FAILED,
                ending.signal ? "interrupted"
                              : "the program fails or does less when it is run again");
        return NULL;
    }
    if (!ub_check_status(options->command[0], status, error))
        return NULL;
    result->machine = ub_memdup(machine, sizeof *machine);
    ub_judge(result);
    ub_explain(result);
    return g_steal_pointer(&result);
}

bool ub_command_try(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    g_auto(Options) options = {.budget = DEFAULT_BUDGET};
    UbMachine machine;
    if (!parse_options(argc, argv, &options, error) || !ub_make_input_repeatable(error))
        return false;
    fprintf(stderr,
            "Running the program many times, for up to %g s. Its output is compared, not shown.\n",
            options.budget);
    int64_t start = g_get_monotonic_time();
    UbTrialSetup setup = {(const char *const *)options.command, ub_input_start(),
                          (const char *const *)options.only, .show_progress = ub_show_progress};
    g_autoptr(UbResult) result =
        ub_machine_get(&machine, error) ? diagnose(&options, &machine, error) : NULL;
    setup.budget = options.budget - ub_seconds_since(start);
    bool has_tried = result && ub_try_changes(&setup, result, error);
    ub_show_progress("");
    if (!has_tried)
        return false;
    bool is_written = ub_write_result_files(&options.files, result, error);
    g_autofree char *text = ub_trials_to_text(result);
    fputs(text, ub_stream_beside(&options.files));
    return is_written;
}
