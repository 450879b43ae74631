#include "runner/sweep/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/machine/machine.h"
#include "runner/result/output.h"
#include "runner/sweep/output.h"
#include "runner/sweep/supervisor.h"
#include "ubound/backports.h"

/* The supervisor's exit closes the streams. */
static bool launch(const UbSweepState *state, const char *const arguments[], const char *log,
                   int *wait_status, GError **error) {
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    ub_strv_builder_addv(builder, (const char **)state->launcher);
    ub_strv_builder_add(builder, state->self);
    ub_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) words = ub_strv_builder_end(builder), environment = g_get_environ();
    int stream = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, DEFFILEMODE);
    if (stream < 0)
        return ub_fail(error, UB_ERROR_FAILED, "cannot write %s: %s", log, g_strerror(errno));
    const UbSupervisedCommand command = {words,
                                         .environment = environment,
                                         .input = -1,
                                         .output = stream,
                                         .errors = stream,
                                         .deadline = G_MAXINT64};
    UbCommandEnding ending = {0};
    bool has_run = ub_supervise_command(&command, &ending, error);
    *wait_status = ending.wait_status;
    return has_run;
}

bool ub_launch_job(const UbSweepState *state, const UbJob *job, GError **error) {
    g_autofree char *path = g_strconcat(job->ending, ".job", NULL);
    int wait_status = 0;
    bool has_run = ub_job_save(job, path, error) &&
                   launch(state, (const char *const[]){"sweep", "--job", path, NULL}, job->log,
                          &wait_status, error);
    remove(path);
    /* Listing the folder makes an NFS client forget that the job's files were missing. */
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    return has_run;
}

bool ub_serve_job(const char *path, GError **error) {
    g_autoptr(UbJob) job = ub_job_load(path, error);
    if (!job)
        return false;
    /* Each host has figures of its own. A result can do without them. */
    UbMachine machine;
    ub_machine_get(&machine, NULL);
    json_auto_t *facts = ub_job_run(job);
    return ub_write_json(job->ending, facts, error);
}

static char *title_of(G_GNUC_UNUSED const void *task) {
    return g_strdup("the machine's figures");
}

static json_t *marks_of(G_GNUC_UNUSED const UbSweepState *state, G_GNUC_UNUSED const void *task) {
    return json_array();
}

static bool calibrate(const UbSweepState *state, G_GNUC_UNUSED const void *task, GError **error) {
    UbMachine machine;
    if (!state->launcher)
        return ub_machine_get(&machine, error);
    g_autofree char *log = g_build_filename(state->folder, "runs", "machine.log", NULL);
    int wait_status = 0;
    remove(log);
    if (!launch(state, (const char *const[]){"machine", NULL}, log, &wait_status, error))
        return false;
    g_autofree char *ending = ub_describe_ending(wait_status), *said = ub_last_line(log, "");
    return wait_status == 0 ||
           ub_fail(error, UB_ERROR_FAILED, "the launcher %s %s%s%s", state->launcher[0], ending,
                   said ? ": " : "", said ? said : "");
}

const UbTaskKind ub_calibrating = {"preparing", title_of, marks_of, calibrate, NULL};
