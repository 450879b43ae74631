/* ubound diff: what a change won or lost, and a status for a CI job. */
#include <math.h>
#include <sys/wait.h>

#include "runner/cli/cli.h"
#include "runner/cli/repeated_input.h"
#include "runner/cli/result_files.h"
#include "runner/compare/versions.h"
#include "runner/report/difference.h"
#include "runner/report/terminal.h"
#include "runner/result/result_reader.h"
#include "runner/sweep/words.h"
#include "runner/trace/host.h"
#include "ubound/backports.h"

#define DEFAULT_BUDGET 60

enum { PERCENT = 100 };

/* The limit is infinite where there is no text. */
static bool parse_limit(const char *text, double *limit, GError **error) {
    char *end = NULL;
    *limit = text ? g_ascii_strtod(text, &end) / PERCENT : INFINITY;
    return !text ||
           (end > text && (!*end || g_str_equal(end, "%")) && isfinite(*limit) && *limit >= 0) ||
           ub_fail(error, UB_ERROR_INPUT, "--fail-over takes a percentage from 0 on, not '%s'",
                   text);
}

/* A program that crashes early would pass for a fast one. */
static bool check_runs(char *const paths[], const UbDifference *difference, GError **error) {
    const UbResult *before = difference->results[UB_BEFORE], *after = difference->results[UB_AFTER];
    bool ends_as_usual = WIFEXITED(after->wait_status) &&
                         (after->wait_status == 0 || after->wait_status == before->wait_status);
    if (after->has_ended && !ends_as_usual)
        return ub_fail(error, UB_ERROR_FAILED, "the program of %s failed, so its time says nothing",
                       paths[UB_AFTER]);
    for (int version = 0; version < UB_VERSION_COUNT; version++)
        if (!(difference->whole.times[version].seconds > 0))
            return ub_fail(error, UB_ERROR_INPUT, "%s holds no time to compare", paths[version]);
    return true;
}

static bool check_growth(const UbDifference *difference, double limit, GError **error) {
    const UbChange *change = ub_find_regression(difference, limit);
    return !change ||
           ub_fail(error, UB_ERROR_FAILED, "%s takes %.1f%% more time, which is over %g%%",
                   change->pair ? ub_changed_loop(change, UB_AFTER)->id : "the program",
                   change->growth * PERCENT, limit * PERCENT);
}

static bool report(const UbDifference *difference, const UbResultFiles *files, GError **error) {
    json_auto_t *json = files->json ? ub_difference_to_json(difference) : NULL;
    bool is_written = ub_write_json_file(files, json, error);
    g_autofree char *text = ub_difference_to_text(difference);
    fputs(text, ub_stream_beside(files));
    return is_written;
}

static bool read_results(char *const paths[], UbResultFiles *files, UbResult *results[],
                         GError **error) {
    return ub_check_result_files(files, &(UbInputs){.paths = (const char *const *)paths}, error) &&
           (results[UB_BEFORE] = ub_read_result(paths[UB_BEFORE], error)) &&
           (results[UB_AFTER] = ub_read_result(paths[UB_AFTER], error));
}

/* Words that a shell would act on would reach the program, and pass unnoticed. */
static GStrv split_command(const char *line, GError **error) {
    g_auto(GStrv) parts = ub_split_parts(line, true, error);
    g_auto(GStrv) words =
        parts && g_strv_length(parts) == 1 ? ub_expand_words(parts[0], NULL, false, error) : NULL;
    if (words && words[0])
        return g_steal_pointer(&words);
    if (!*error)
        ub_fail(error, UB_ERROR_INPUT, "is not one command");
    g_prefix_error(error, "--run '%s': ", line);
    return NULL;
}

static bool run_commands(char *const lines[], double budget, UbResultFiles *files,
                         UbResult *results[], GError **error) {
    if (!UB_HAS_RUN)
        return ub_refuse_without_run("diff --run", error);
    g_auto(GStrv) before = split_command(lines[UB_BEFORE], error);
    g_auto(GStrv) after = before ? split_command(lines[UB_AFTER], error) : NULL;
    if (!after)
        return false;
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    ub_strv_builder_addv(builder, (const char **)before);
    ub_strv_builder_addv(builder, (const char **)after);
    g_auto(GStrv) words = ub_strv_builder_end(builder);
    if (!ub_check_result_files(files, &(UbInputs){.words = (const char *const *)words}, error) ||
        !ub_make_input_repeatable(error))
        return false;
    fprintf(stderr, "Running both commands in turn, for up to %g s. Their output is discarded.\n",
            budget);
    bool has_run = UB_HAS_RUN && ub_run_versions((char **[]){before, after}, budget,
                                                 ub_show_progress, results, error);
    ub_show_progress("");
    return has_run;
}

bool ub_command_diff(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    g_auto(UbResultFiles) files = {0};
    g_autofree char *limit_text = NULL;
    gboolean runs = false;
    double budget = DEFAULT_BUDGET, limit;
    const GOptionEntry entries[] = {
        {"run", 0, 0, G_OPTION_ARG_NONE, &runs, "Take two commands, and run them in turn", NULL},
        {"budget", 0, 0, G_OPTION_ARG_DOUBLE, &budget,
         "With --run: stop after this long (default " G_STRINGIFY(DEFAULT_BUDGET) ")", "SECONDS"},
        {"fail-over", 0, 0, G_OPTION_ARG_FILENAME, &limit_text,
         "Exit with 1 if the program or a hot loop got this much slower", "PERCENT"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &files.json, "Also write the difference to FILE",
         "FILE"},
        {0},
    };
    const UbUsage usage = {
        .operands = "BEFORE.json AFTER.json | --run 'BEFORE' 'AFTER'",
        .summary =
            "Shows, loop by loop, how much of the headroom a change won or lost, and splits\n"
            "the gap into instruction overhead and memory time.",
        .details =
            "Examples:\n  ubound diff --run './old input.dat' './new input.dat' --fail-over 5\n"
            "  ubound diff main.json branch.json\n",
        .options = entries,
        .required = UB_VERSION_COUNT,
    };
    UbOperands operands;
    if (!ub_parse_options(&usage, argc, argv, &operands, error) ||
        !parse_limit(limit_text, &limit, error) || !ub_check_seconds("--budget", budget, error))
        return false;
    UbResult *results[UB_VERSION_COUNT] = {NULL, NULL};
    bool has_both = runs ? run_commands(operands.items, budget, &files, results, error)
                         : read_results(operands.items, &files, results, error);
    g_autoptr(UbResult) before = results[UB_BEFORE], after = results[UB_AFTER];
    if (!has_both)
        return false;
    g_autoptr(UbDifference) difference = ub_difference_new(before, after, runs);
    return report(difference, &files, error) &&
           (!limit_text || (check_runs(operands.items, difference, error) &&
                            check_growth(difference, limit, error)));
}
