#include "runner/sweep/job.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/result/json_fields.h"
#include "runner/sweep/supervisor.h"
#include "runner/sweep/words.h"
#include "ubound/backports.h"

/* Unlike JSON, GVariant's text keeps bytes that are not UTF-8. */
#define JOB_TYPE "(aaayayaayayayayayd)"

enum { MEBIBYTE = 1 << 20, MOST_PRINTED_MEBIBYTES = 256 };

UbJob *ub_job_new(void) {
    UbJob *job = g_new0(UbJob, 1);
    job->commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    return job;
}

void ub_job_free(UbJob *job) {
    if (!job)
        return;
    g_ptr_array_unref(job->commands);
    g_free(job->folder);
    g_strfreev(job->environment);
    g_free(job->input);
    g_free(job->output);
    g_free(job->log);
    g_free(job->ending);
    g_free(job);
}

bool ub_job_save(const UbJob *job, const char *path, GError **error) {
    g_autoptr(GVariantBuilder) commands = g_variant_builder_new(G_VARIANT_TYPE("aaay"));
    for (guint i = 0; i < job->commands->len; i++)
        g_variant_builder_add(commands, "^aay", job->commands->pdata[i]);
    g_autoptr(GVariant) value = g_variant_ref_sink(
        g_variant_new("(aaay^ay^aay^ay^ay^ay^ayd)", commands, job->folder, job->environment,
                      job->input ? job->input : "", job->output ? job->output : "", job->log,
                      job->ending, job->timeout));
    g_autofree char *text = g_variant_print(value, false);
    return ub_write_output(path, text, strlen(text), error);
}

UbJob *ub_job_load(const char *path, GError **error) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    g_autoptr(GVariant) value = g_variant_parse(G_VARIANT_TYPE(JOB_TYPE), text, NULL, NULL, NULL);
    if (!value) {
        ub_fail(error, UB_ERROR_INPUT, "%s: is not a job of a sweep", path);
        return NULL;
    }
    UbJob *job = ub_job_new();
    g_autoptr(GVariantIter) commands = NULL;
    g_variant_get(value, "(aaay^ay^aay^ay^ay^ay^ayd)", &commands, &job->folder, &job->environment,
                  &job->input, &job->output, &job->log, &job->ending, &job->timeout);
    for (GStrv words; g_variant_iter_next(commands, "^aay", &words);)
        g_ptr_array_add(job->commands, words);
    if (!*job->input)
        g_clear_pointer(&job->input, g_free);
    if (!*job->output)
        g_clear_pointer(&job->output, g_free);
    return job;
}

char *ub_describe_ending(int wait_status) {
    if (!WIFSIGNALED(wait_status))
        return g_strdup_printf("exited with status %d", WEXITSTATUS(wait_status));
    const char *name = ub_signal_name(WTERMSIG(wait_status));
    return name ? g_strconcat("was killed by SIG", name, NULL)
                : g_strdup_printf("was killed by signal %d", WTERMSIG(wait_status));
}

static GStrv environment_of(const UbJob *job) {
    /* A make that started the sweep would pass its variables and options to the suite's. */
    GStrv variables = g_environ_unsetenv(g_get_environ(), "MAKEFLAGS");
    variables = g_environ_setenv(variables, "PWD", job->folder, true);
    for (char **setting = job->environment; *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        variables = g_environ_setenv(variables, parts[0], parts[1], true);
    }
    return variables;
}

/* The supervisor's exit closes it. */
static bool open_stream(const char *path, int flags, int *stream, GError **error) {
    *stream = open(path, flags | O_CLOEXEC, DEFFILEMODE);
    return *stream >= 0 ||
           ub_fail(error, UB_ERROR_FAILED, "cannot open %s: %s", path, g_strerror(errno));
}

static bool keep_only_start(int stream) {
    struct stat status;
    return fstat(stream, &status) == 0 &&
           (status.st_size <= MEBIBYTE || ftruncate(stream, MEBIBYTE) == 0);
}

static bool run_command(const UbJob *job, const UbSupervisedCommand *command, json_t *facts,
                        GError **error) {
    g_autofree char *line = ub_quote_words((const char *const *)command->words);
    g_autofree char *name = g_path_get_basename(command->words[0]);
    dprintf(command->errors, "$ %s\n", line);
    UbCommandEnding ending;
    g_autoptr(GError) cause = NULL;
    if (!ub_supervise_command(command, &ending, &cause))
        return g_error_matches(cause, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT)
                   ? ub_fail(error, UB_ERROR_FAILED, "%s was not found", command->words[0])
                   : ub_fail(error, UB_ERROR_FAILED, "%s", cause->message);
    if (ending.flooded) {
        json_object_set_new(facts, "flooded", json_true());
        bool is_cut = keep_only_start(command->output) && keep_only_start(command->errors);
        return ub_fail(error, UB_ERROR_FAILED, "printed more than the limit of %d MiB%s",
                       MOST_PRINTED_MEBIBYTES, is_cut ? "; the first is kept" : "");
    }
    if (ending.timed_out) {
        json_object_set_new(facts, "timed_out", json_true());
        return ub_fail(error, UB_ERROR_FAILED, "took longer than the limit of %g s", job->timeout);
    }
    if (WIFEXITED(ending.wait_status))
        ub_set_integer(facts, "exit_status", WEXITSTATUS(ending.wait_status));
    g_autofree char *description = ub_describe_ending(ending.wait_status);
    /* A job with an output of its own runs the user's program through ubound. */
    return ending.wait_status == 0 || ub_fail(error, UB_ERROR_FAILED, "%s %s",
                                              job->output ? "the program" : name, description);
}

static bool run_commands(const UbJob *job, json_t *facts, GError **error) {
    g_auto(GStrv) environment = environment_of(job);
    UbSupervisedCommand command = {
        .folder = job->folder,
        .environment = environment,
        .deadline = g_get_monotonic_time() + (gint64)(job->timeout * G_USEC_PER_SEC),
        .most_bytes = (off_t)MOST_PRINTED_MEBIBYTES * MEBIBYTE,
    };
    const int appending = O_WRONLY | O_CREAT | O_APPEND;
    if (!open_stream(job->log, appending, &command.errors, error) ||
        !open_stream(job->output ? job->output : job->log, appending, &command.output, error) ||
        !open_stream(job->input ? job->input : "/dev/null", O_RDONLY, &command.input, error))
        return false;
    g_autofree char *settings = ub_quote_words((const char *const *)job->environment);
    dprintf(command.errors, "# on %s, in %s%s%s\n", g_get_host_name(), job->folder,
            *settings ? ", with " : "", settings);
    for (guint i = 0; i < job->commands->len; i++) {
        command.words = job->commands->pdata[i];
        if (!run_command(job, &command, facts, error))
            return false;
        command.output = command.errors;
        lseek(command.input, 0, SEEK_SET);
    }
    return true;
}

json_t *ub_job_run(const UbJob *job) {
    json_t *facts = json_object();
    g_autoptr(GError) problem = NULL;
    ub_set_text(facts, "host", g_get_host_name());
    if (!run_commands(job, facts, &problem))
        ub_set_text(facts, "problem", problem->message);
    return facts;
}
