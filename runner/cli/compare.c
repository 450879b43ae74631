/* ubound compare: measures and judges in turn, until the result is settled or the time is up. */
#include <sched.h>

#include "runner/cli/cli.h"
#include "runner/cli/result_files.h"
#include "runner/compare/comparison.h"
#include "runner/judge/judge.h"
#include "runner/report/result_text.h"
#include "runner/report/terminal.h"

#define DEFAULT_BUDGET 10

/* A run this short ends before its loops can be sampled evenly. */
static const double shortest_useful_run = 0.02;

typedef struct {
    UbResultFiles files;
    char *input;
    GStrv source_map;
    double timeout, budget;
    int core;
    UbOperands operands;
} Options;

static void clear_options(Options *options) {
    ub_result_files_clear(&options->files);
    g_free(options->input);
    g_strfreev(options->source_map);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, clear_options)

static bool check_options(Options *options, GError **error) {
    const UbOperands *operands = &options->operands;
    if (operands->before_separator > UB_SIDE_COUNT)
        return ub_fail(error, UB_ERROR_INPUT,
                       "unexpected argument '%s'; the programs' own arguments follow --",
                       operands->items[UB_SIDE_COUNT]);
    /* A pipe would give its data to the first run alone. */
    if (options->input && !g_file_test(options->input, G_FILE_TEST_IS_REGULAR))
        return ub_fail(error, UB_ERROR_INPUT, "--input needs a regular file, and %s is none",
                       options->input);
    const UbInputs inputs = {(const char *const[]){options->input, NULL},
                             (const char *const *)operands->items};
    return ub_check_source_map(options->source_map, error) &&
           ub_check_seconds("--timeout", options->timeout, error) &&
           ub_check_seconds("--budget", options->budget, error) &&
           ub_check_result_files(&options->files, &inputs, error);
}

static bool parse_options(int argc, char **argv, Options *options, GError **error) {
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options->files.json, "Also write the result to FILE",
         "FILE"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &options->files.html,
         "Also write the report as a web page to FILE", "FILE"},
        {"budget", 0, 0, G_OPTION_ARG_DOUBLE, &options->budget,
         "Repeat the runs for at most this long (default " G_STRINGIFY(DEFAULT_BUDGET) ")",
         "SECONDS"},
        {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &options->timeout,
         "Give up on a run that takes longer (default: never)", "SECONDS"},
        {"input", 0, 0, G_OPTION_ARG_FILENAME, &options->input,
         "Give every run FILE as standard input (default: none)", "FILE"},
        {"core", 0, 0, G_OPTION_ARG_INT, &options->core,
         "Run on this core (default: the one that ubound starts on)", "N"},
        ub_source_map_option(&options->source_map),
        {0},
    };
    const UbUsage usage = {
        .operands = "ORIGINAL PATCHED [-- ARGS]",
        .summary = "Times a binary against one built from the output of 'ubound patch', and gives\n"
                   "each hot loop its headroom: its time over that of its twin without misses.",
        .details = "Both binaries run in turn on one core, with their output discarded, until the\n"
                   "intervals are tight or the budget ends. Each runs at least once.\n\n"
                   "Example:\n  ubound compare ./original ./patched -- input.dat\n",
        .options = entries,
        .required = UB_SIDE_COUNT,
        .takes_more = true,
    };
    return ub_parse_options(&usage, argc, argv, &options->operands, error) &&
           check_options(options, error);
}

static void warn_of_limits(UbResult *result, double budget) {
    if (result->programs[UB_ORIGINAL].cpu_seconds < shortest_useful_run)
        ub_result_warn(result, "a run is too short to sample well; give the program work for "
                               "0.1 s or more");
    else if (result->runs == 1)
        ub_result_warn(result,
                       "the budget of %g s allowed one run, so the intervals assume a drift that "
                       "was not measured; raise --budget",
                       budget);
    else if (!ub_is_settled(result))
        ub_result_warn(result,
                       "the budget of %g s ended before the intervals were tight; raise --budget, "
                       "or use a quieter machine",
                       budget);
}

static bool report(const UbResult *result, const UbResultFiles *files, GError **error) {
    bool is_written = ub_write_result_files(files, result, error);
    FILE *stream = ub_stream_beside(files);
    g_autofree char *text = ub_result_to_text(result, ub_wants_colour(stream));
    fputs(text, stream);
    return is_written;
}

bool ub_command_compare(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    g_auto(Options) options = {.budget = DEFAULT_BUDGET, .core = sched_getcpu()};
    if (!parse_options(argc, argv, &options, error))
        return false;
    char **operands = options.operands.items;
    UbComparisonSetup setup = {
        .paths = {operands[UB_ORIGINAL], operands[UB_PATCHED]},
        .arguments = (const char *const *)operands + UB_SIDE_COUNT,
        .input = options.input ? options.input : "/dev/null",
        .source_map = (const char *const *)options.source_map,
        .core = options.core,
        .timeout = options.timeout,
    };
    g_autoptr(UbComparison) comparison = ub_comparison_new(&setup, error);
    if (!comparison)
        return false;
    bool is_measured = ub_comparison_run(comparison, options.budget, ub_show_progress, error);
    ub_show_progress("");
    if (!is_measured)
        return false;
    UbResult *result = ub_comparison_result(comparison);
    warn_of_limits(result, options.budget);
    return report(result, &options.files, error);
}
