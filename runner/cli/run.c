/* ubound run: builds the program if need be, runs it, reports, and ends as the program did. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/cli/cli.h"
#include "runner/cli/descriptors.h"
#include "runner/cli/run_build.h"
#include "runner/cli/run_report.h"
#include "runner/cli/vectoriser.h"
#include "runner/machine/machine.h"
#include "runner/run/repeats.h"
#include "runner/trace/proc.h"
#include "ubound/backports.h"

/* As env has them. */
enum { STATUS_OWN_FAILURE = 125, STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };
enum { STATUS_SIGNAL_BASE = 128 };

typedef struct {
    UbRunEnding ending;
    int wait_status;
} Outcome;

static bool check_outputs(UbRunOptions *options, GError **error) {
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    ub_strv_builder_addv(builder, (const char **)options->words);
    if (options->cflags)
        ub_strv_builder_add(builder, options->cflags);
    g_auto(GStrv) words = ub_strv_builder_end(builder);
    const UbInputs inputs = {(const char *const *)options->sources, (const char *const *)words};
    return ub_check_result_files(&options->files, &inputs, error);
}

static void note_start(int run, const void *context) {
    const UbRunOptions *options = context;
    if (run == options->repeat && options->repeat_seconds == 0)
        ub_give_up_descriptors(&options->files);
}

static bool measure(const char *const *command, const UbRunOptions *options, const UbBuild *build,
                    Outcome *outcome, GError **error) {
    UbMachine machine;
    bool needs_machine = options->why || options->files.html;
    if (needs_machine && !ub_machine_get(&machine, error))
        return false;
    const UbSessionSetup setup = {
        .program.argv = command,
        .repeats_for_verdicts = options->repeat_seconds > 0,
        .pid = options->pid,
        .selection = options->selection,
        .under = options->under,
        .source_map = (const char *const *)options->source_map,
        .overhead = options->overhead / 100,
        .delay = options->delay,
        .duration = options->duration,
        .method = options->method,
        .machine = options->why ? &machine : NULL,
        .note_start = note_start,
        .show_progress = ub_show_run_progress,
        .save_progress = options->json_glob ? ub_save_run_so_far : NULL,
        .context = options,
    };
    g_autoptr(UbSession) session = ub_session_new(&setup);
    g_autoptr(UbResult) result = ub_repeat_session(
        session, options->repeat, options->repeat_seconds, &outcome->ending, error);
    ub_clear_run_progress();
    if (!result)
        return false;
    /* A reader of the report that has gone must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    if (needs_machine || ub_machine_cached(&machine))
        result->machine = ub_memdup(&machine, sizeof machine);
    if (build && options->why)
        ub_ask_vectoriser(build, result);
    bool is_reported = ub_report_run(result, options, &outcome->ending, error);
    outcome->wait_status =
        options->pid || outcome->ending.is_discarded ? 0 : ub_session_await_exit(session);
    return is_reported;
}

static bool build_and_measure(int argc, char **argv, Outcome *outcome, GError **error) {
    g_auto(UbRunOptions) options = {0};
    if (!ub_parse_run_options(argc, argv, &options, error) || !check_outputs(&options, error))
        return false;
    g_autoptr(UbStrvBuilder) words = ub_strv_builder_new();
    g_autoptr(UbBuild) build = NULL;
    if (options.sources) {
        build = ub_build_new((const char *const *)options.sources, options.cflags, error);
        if (!build)
            return false;
        ub_strv_builder_add(words, ub_build_program(build));
    }
    ub_strv_builder_addv(words, (const char **)options.words);
    g_auto(GStrv) command = ub_strv_builder_end(words);
    if (options.pid) {
        g_strfreev(command);
        command = ub_proc_command(options.pid);
    }
    return measure((const char *const *)command, &options, build, outcome, error);
}

/* A shell tells this from an exit with the same number: it ends a script on SIGINT, for one. A core
 * dump of ubound would replace the program's. */
static void die_of(int signal_number) {
    prctl(PR_SET_DUMPABLE, 0);
    signal(signal_number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
}

static int status_of_failure(int exec_errno) {
    if (exec_errno == 0)
        return STATUS_OWN_FAILURE;
    return exec_errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

bool ub_command_run(int argc, char **argv, int *status, GError **error) {
    Outcome outcome = {0};
    if (!build_and_measure(argc, argv, &outcome, error)) {
        *status = status_of_failure(outcome.ending.exec_errno);
        return false;
    }
    *status = WEXITSTATUS(outcome.wait_status);
    if (WIFSIGNALED(outcome.wait_status)) {
        die_of(WTERMSIG(outcome.wait_status));
        /* The first process of a container cannot signal itself. */
        *status = STATUS_SIGNAL_BASE + WTERMSIG(outcome.wait_status);
    }
    return true;
}
