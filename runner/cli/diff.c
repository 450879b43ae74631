/* ubound diff: what a change won or lost, and a status for a CI job. */
#include <math.h>
#include <sys/wait.h>

#include "runner/cli/cli.h"
#include "runner/cli/result_files.h"
#include "runner/report/difference.h"
#include "runner/result/result_reader.h"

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

bool ub_command_diff(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    g_auto(UbResultFiles) files = {0};
    g_autofree char *limit_text = NULL;
    const GOptionEntry entries[] = {
        {"fail-over", 0, 0, G_OPTION_ARG_FILENAME, &limit_text,
         "Exit with 1 if the program or a hot loop got this much slower", "PERCENT"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &files.json, "Also write the difference to FILE",
         "FILE"},
        {0},
    };
    const UbUsage usage = {
        .operands = "BEFORE.json AFTER.json",
        .summary =
            "Shows, loop by loop, how much of the headroom a change won or lost, and splits\n"
            "the gap into instruction overhead and memory time.",
        .details = "Example:\n  ubound diff main.json branch.json --fail-over 10\n",
        .options = entries,
        .required = UB_VERSION_COUNT,
    };
    UbOperands paths;
    double limit;
    if (!ub_parse_options(&usage, argc, argv, &paths, error) ||
        !parse_limit(limit_text, &limit, error) ||
        !ub_check_result_files(&files, &(UbInputs){.paths = (const char *const *)paths.items},
                               error))
        return false;
    g_autoptr(UbResult) before = ub_read_result(paths.items[UB_BEFORE], error);
    g_autoptr(UbResult) after = before ? ub_read_result(paths.items[UB_AFTER], error) : NULL;
    if (!after)
        return false;
    g_autoptr(UbDifference) difference = ub_difference_new(before, after);
    return report(difference, &files, error) &&
           (!limit_text ||
            (check_runs(paths.items, difference, error) && check_growth(difference, limit, error)));
}
