/* ubound sweep: builds and measures every benchmark of a suite at every point of its axes. */
#include "runner/sweep/sweep.h"

#include <signal.h>

#include "runner/cli/cli.h"
#include "runner/cli/result_files.h"
#include "runner/report/sweep_text.h"
#include "runner/report/terminal.h"
#include "runner/sweep/launcher.h"
#include "runner/sweep/words.h"
#include "ubound/backports.h"

enum { MOST_JOBS = 512, STATUS_SIGNAL_BASE = 128 };

typedef struct {
    UbSweepOptions sweep;
    char *launcher;
    gboolean is_dry, retries, is_strict;
} Options;

static void clear_options(Options *options) {
    g_free(options->sweep.folder);
    g_strfreev(options->sweep.launcher);
    g_free(options->launcher);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, clear_options)

static bool check_jobs(const char *option, int jobs, GError **error) {
    return (jobs >= 1 && jobs <= MOST_JOBS) ||
           ub_fail(error, UB_ERROR_INPUT, "%s takes 1 to %d, not %d", option, MOST_JOBS, jobs);
}

static bool take_launcher(Options *options, GError **error) {
    if (!options->launcher)
        return true;
    char **words = options->sweep.launcher = ub_expand_words(options->launcher, NULL, false, error);
    if (!words) {
        g_prefix_error(error, "--launcher: ");
        return false;
    }
    g_autofree char *path = words[0] ? g_find_program_in_path(words[0]) : NULL;
    return path || (options->is_dry && words[0]) ||
           ub_fail(error, UB_ERROR_INPUT, "--launcher: there is no program '%s'",
                   words[0] ? words[0] : "");
}

static bool parse_options(int argc, char **argv, Options *options, UbOperands *operands,
                          GError **error) {
    UbSweepOptions *sweep = &options->sweep;
    sweep->jobs = 1;
    sweep->build_jobs = MIN((int)g_get_num_processors(), MOST_JOBS);
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &sweep->folder,
         "Write to this folder, or resume the sweep in it", "DIR"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &sweep->jobs,
         "Measure N runs at once (default: 1, so that none disturbs another)", "N"},
        {"build-jobs", 0, 0, G_OPTION_ARG_INT, &sweep->build_jobs,
         "Make N builds at once (default: one for each processor)", "N"},
        {"launcher", 0, 0, G_OPTION_ARG_FILENAME, &options->launcher,
         "Start each run through this, such as 'srun --exclusive'", "COMMAND"},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &options->is_dry,
         "Check the suite and print what would be done", NULL},
        {"retry", 0, 0, G_OPTION_ARG_NONE, &options->retries, "Also redo the runs that have failed",
         NULL},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &options->is_strict,
         "Exit with 1 unless every run is ok", NULL},
        {0},
    };
    const UbUsage usage = {
        .operands = "SUITE.ini -o DIR",
        .summary = "Builds and measures every benchmark of a suite at every point of its axes, "
                   "into\nDIR/results.csv, DIR/index.html and a JSON file for each run.",
        .details = "A suite file:\n"
                   "  [suite]\n"
                   "  build = gcc {opt} -g {source} -o {program} -lm\n"
                   "  run = {program} {n}\n"
                   "  [axes]\n"
                   "  opt = -O2; -O3 -march=native\n"
                   "  n = 500; 1000; 2000\n"
                   "  [benchmark kernels]\n"
                   "  sources = kernels/*.c\n",
        .options = entries,
        .required = 1,
    };
    if (!ub_parse_options(&usage, argc, argv, operands, error))
        return false;
    sweep->retries = options->retries;
    if (!sweep->folder && !options->is_dry)
        return ub_fail(error, UB_ERROR_INPUT, "sweep needs -o DIR; see 'ubound sweep --help'");
    return check_jobs("--jobs", sweep->jobs, error) &&
           check_jobs("--build-jobs", sweep->build_jobs, error) && take_launcher(options, error);
}

static UbSuite *read_suite(const char *path, GError **error) {
    g_autoptr(GString) text = ub_real_files.read(path, error);
    if (!text)
        return NULL;
    g_autofree char *relative = g_path_get_dirname(path);
    /* Through a link, the ../ of a suite must mean the same to ubound as to a compiler. */
    g_autofree char *folder = realpath(relative, NULL);
    return ub_suite_parse(path, folder, text->str, text->len, error);
}

static bool report(const UbSweep *sweep, const char *folder, GError **error) {
    g_auto(UbResultFiles) files = {.csv = g_build_filename(folder, "results.csv", NULL),
                                   .html = g_build_filename(folder, "index.html", NULL)};
    bool is_written = ub_write_sweep_files(&files, sweep, error);
    g_autofree char *text = ub_sweep_to_text(sweep, ub_wants_colour(stdout));
    fputs(text, stdout);
    g_autofree char *place = ub_printable(folder);
    if (is_written)
        printf("results.csv, index.html and the logs are in %s\n", place);
    return is_written;
}

static bool check_all_ok(const UbSweep *sweep, GError **error) {
    guint failed = 0;
    for (guint i = 0; i < sweep->runs->len; i++)
        failed += ((const UbSweepRun *)sweep->runs->pdata[i])->status != UB_STATUS_OK;
    return failed == 0 ||
           ub_fail(error, UB_ERROR_FAILED, "%u of %u runs are not ok", failed, sweep->runs->len);
}

static bool run_suite(const char *path, const Options *options, int *status, GError **error) {
    g_autoptr(UbSuite) suite = read_suite(path, error);
    g_autoptr(UbPlan) plan = suite ? ub_plan_new(suite, &ub_real_files, UB_MOST_RUNS, error) : NULL;
    if (!plan)
        return false;
    if (options->is_dry)
        return ub_sweep_dry_run(plan, &options->sweep, stdout, error);
    int stop_signal = 0;
    g_autoptr(UbSweep) sweep = ub_sweep_run(plan, &options->sweep, &stop_signal, error);
    if (!sweep || !report(sweep, options->sweep.folder, error))
        return false;
    if (!stop_signal)
        return !options->is_strict || check_all_ok(sweep, error);
    *status = STATUS_SIGNAL_BASE + stop_signal;
    return ub_fail(error, UB_ERROR_FAILED, "stopped by SIG%s; the same command resumes the sweep",
                   ub_signal_name(stop_signal));
}

bool ub_command_sweep(int argc, char **argv, int *status, GError **error) {
    if (argc == 3 && g_str_equal(argv[1], "--job"))
        return ub_serve_job(argv[2], error);
    g_auto(Options) options = {0};
    UbOperands operands;
    return parse_options(argc, argv, &options, &operands, error) &&
           run_suite(operands.items[0], &options, status, error);
}
