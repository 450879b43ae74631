#include "runner/cli/run_report.h"

#include <math.h>
#include <unistd.h>

#include "runner/cli/run_next.h"
#include "runner/judge/explain.h"
#include "runner/judge/judge.h"
#include "runner/report/result_text.h"
#include "runner/report/terminal.h"
#include "runner/result/result_json.h"
#include "ubound/backports.h"

enum { PROGRESS_COLUMNS = 36, MOST_SUGGESTED_RUNS = 1000 };

/* A run that had less CPU time than the first, and left most of it unjudged, was too short. */
static const double short_seconds = 0.15, useful_seconds = 1, most_of_the_time = 0.5;

/* The line is the program's too, and may hold a prompt. So the text goes to the right margin, and
 * the cursor back to where it was. */
static void write_in_margin(const char *text) {
    if (ub_wants_colour(stderr) && tcgetpgrp(STDERR_FILENO) == getpgrp())
        fprintf(stderr, "\0337\033[999C\033[%dD\033[2m%*s\033[0m\0338", PROGRESS_COLUMNS,
                PROGRESS_COLUMNS, text);
}

void ub_show_run_progress(double elapsed_seconds, int measured_loops) {
    g_autofree char *text = g_strdup_printf("ubound: %.0f s, %d loop%s measured", elapsed_seconds,
                                            measured_loops, measured_loops == 1 ? "" : "s");
    write_in_margin(text);
}

void ub_clear_run_progress(void) {
    write_in_margin("");
}

static void warn_if_short(UbResult *result, const UbRunOptions *options) {
    double seconds = fmax(result->programs[UB_ORIGINAL].cpu_seconds, 0);
    if (seconds * result->runs >= short_seconds && result->samples > 0)
        return;
    if (result->time.judged >= most_of_the_time)
        return;
    if (options->under && seconds == 0)
        return;
    if (options->repeat_seconds > 0)
        ub_result_warn(result, "the program is too short for a verdict; give it more work");
    else if (options->delay > 0 || options->duration > 0)
        ub_result_warn(result, "--delay and --duration left too little of the run for a verdict");
    else
        ub_result_warn(result,
                       "the program is too short for a verdict; give it more work, or try "
                       "--repeat %.0f",
                       fmin(ceil(useful_seconds / seconds), MOST_SUGGESTED_RUNS));
}

static void warn_of_limits(UbResult *result, const UbRunOptions *options,
                           const UbRunEnding *ending) {
    if (ending->signal) {
        ub_result_warn(result, "ubound got SIG%s; this covers the run up to then",
                       ub_signal_name(ending->signal));
        return;
    }
    if (result->runs < options->repeat)
        ub_result_warn(result, "run %d of %d failed, which ended the repeats", result->runs,
                       options->repeat);
    if (!ending->has_stepped_aside)
        warn_if_short(result, options);
}

/* The program's temporary path would mean nothing to the user. */
static void name_after_sources(UbProgramResult *program, const UbRunOptions *options) {
    g_autoptr(UbStrvBuilder) words = ub_strv_builder_new();
    ub_strv_builder_addv(words, (const char **)options->sources);
    if (options->words[0])
        ub_strv_builder_add(words, "--");
    ub_strv_builder_addv(words, (const char **)options->words);
    g_strfreev(program->command);
    program->command = ub_strv_builder_end(words);
}

static void conclude(UbResult *result, const UbRunOptions *options) {
    ub_judge(result);
    ub_explain(result);
    if (options->sources)
        name_after_sources(&result->programs[UB_ORIGINAL], options);
}

void ub_save_run_so_far(UbResult *result, const void *context) {
    const UbRunOptions *options = context;
    conclude(result, options);
    ub_result_warn(result,
                   "a result was saved while its program ran, and covers only a part of it");
    /* A failure will recur at the end, and be reported then. */
    json_auto_t *json = ub_result_to_json(result);
    ub_write_json_file(&options->files, json, NULL);
}

static void print_report(const UbResult *result, const UbRunOptions *options) {
    g_autofree char *text = ub_result_to_text(result, ub_wants_colour(stderr));
    fputs(text, stderr);
    g_autofree char *next = options->why ? NULL : ub_suggest_next_run(result, options);
    if (next)
        fprintf(stderr, "\nNext: %s\n", next);
}

/* Thousands of reports would drown each other. */
static void point_to_merge(const UbRunOptions *options) {
    g_autofree char *files = ub_printable(options->json_glob);
    if (options->rank.number == 0)
        fprintf(stderr, "Each rank has its own result. Next: ubound report %s\n", files);
}

bool ub_report_run(UbResult *result, const UbRunOptions *options, const UbRunEnding *ending,
                   GError **error) {
    conclude(result, options);
    warn_of_limits(result, options, ending);
    if (options->json_glob && (options->rank.count > 1 || options->rank.number > 0))
        point_to_merge(options);
    else
        print_report(result, options);
    return ub_write_result_files(&options->files, result, error);
}
