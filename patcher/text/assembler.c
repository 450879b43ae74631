#include "patcher/text/assembler.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "patcher/object/marks.h"
#include "ubound/backports.h"
#include "ubound/target.h"

enum { MIB = 1 << 20, WAITING_FACTOR = 6, LOG_BYTES = 64 << 10, LONGEST_MESSAGE = 200 };

typedef struct {
    unsigned seconds, memory_mib, output_mib;
} Limits;

typedef struct {
    const UbAssembly *assembly;
    Limits limits;
    sigset_t signal_mask; /* the caller's */
    char *folder, *input, *object, *log;
    int log_file;
} Job;

/* Honest input needs resources in proportion to its size; `.rept 2000000000` does not. */
static Limits limits_for(const GString *text) {
    unsigned mib = (unsigned)(text->len / MIB);
    return (Limits){.seconds = 4 + mib, .memory_mib = 1024 + 64 * mib, .output_mib = 256 + 4 * mib};
}

static void lower_limit(int resource, rlim_t value) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = MIN(limit.rlim_cur, value);
    setrlimit(resource, &limit);
}

static void prepare_child(void *data) {
    const Job *job = data;
    dup2(job->log_file, STDERR_FILENO);
    lower_limit(RLIMIT_CPU, job->limits.seconds);
    lower_limit(RLIMIT_FSIZE, (rlim_t)job->limits.output_mib * MIB);
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_DATA, (rlim_t)job->limits.memory_mib * MIB);
    sigprocmask(SIG_SETMASK, &job->signal_mask, NULL);
    alarm(job->limits.seconds * WAITING_FACTOR); /* for an .include that blocks */
}

/* Line markers, as in `# 40 "sum.c"`, become plain comments, so that errors give physical lines. */
static bool write_input(const Job *job, GError **error) {
    const GString *text = job->assembly->text;
    g_autofree char *copy = ub_memdup(text->str, text->len + 1);
    for (char *at = copy; (at = memchr(at, '#', text->len - (size_t)(at - copy))); at++) {
        bool starts_statement = at == copy || at[-1] == '\n';
        if (starts_statement && g_ascii_isdigit(at[1 + strspn(at + 1, " \t")]))
            at[1] = '#';
    }
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents(job->input, copy, (gssize)text->len, &cause) ||
           ub_fail(error, UB_ERROR_FAILED, "%s", cause->message);
}

/* The caller frees it. */
static char *gnu_tool(const char *name) {
    return ub_target == ub_host ? g_strdup(name) : g_strconcat(ub_target->triple, "-", name, NULL);
}

static char *package_of(UbAssembler assembler) {
    if (assembler == UB_CLANG || ub_target == ub_host)
        return g_strdup(assembler == UB_CLANG ? "clang" : "binutils");
    return g_strdelimit(g_strconcat("binutils-", ub_target->triple, NULL), "_", '-');
}

static GStrv command_line(const Job *job) {
    const UbAssembly *assembly = job->assembly;
    g_autoptr(UbStrvBuilder) words = ub_strv_builder_new();
    g_autofree char *gnu_as = gnu_tool("as");
    if (assembly->assembler == UB_GNU_AS)
        ub_strv_builder_add_many(words, gnu_as, ub_target->text->gnu_option, "--no-warn", NULL);
    else
        ub_strv_builder_add_many(words, "clang", "-target", ub_target->triple,
                                 ub_target->text->clang_option, "-fintegrated-cc1", "-c", "-w",
                                 NULL);
    if (assembly->marks)
        ub_strv_builder_add(words, assembly->assembler == UB_GNU_AS ? "--keep-locals" : "-Wa,-L");
    g_autofree char *includes = ub_absolute_path(assembly->include_folder, NULL);
    ub_strv_builder_add_many(words, "-I", includes, "-o", job->object, job->input, NULL);
    return ub_strv_builder_end(words);
}

static bool run_assembler(Job *job, int log, int *status, GError **error) {
    g_auto(GStrv) command = command_line(job);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", true);
    g_autoptr(GError) cause = NULL;
    g_autofree char *package = package_of(job->assembly->assembler);
    GPid child;
    job->log_file = log;
    if (!g_spawn_async(NULL, command, environment,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                       prepare_child, job, &child, &cause))
        return ub_fail(error, UB_ERROR_FAILED, "%s needs the assembler `%s` (package %s): %s",
                       job->assembly->name, command[0], package, cause->message);
    ub_target->prepare();
    return TEMP_FAILURE_RETRY(waitpid(child, status, 0)) == child ||
           ub_fail(error, UB_ERROR_FAILED, "lost `%s`: %s", command[0], g_strerror(errno));
}

static char *read_log(int log) {
    char *bytes = g_malloc0(LOG_BYTES + 1);
    if (pread(log, bytes, LOG_BYTES, 0) < 0)
        bytes[0] = '\0';
    return bytes;
}

static bool check_limits(const Job *job, int status, const char *log, GError **error) {
    const char *name = job->assembly->name;
    int signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal_number == SIGXCPU || signal_number == SIGALRM)
        return ub_fail(error, UB_ERROR_INPUT, "%s: assembling it passed the time limit of %u s",
                       name, job->limits.seconds * (signal_number == SIGALRM ? WAITING_FACTOR : 1));
    if (signal_number == SIGXFSZ || strstr(log, "File too large") ||
        strstr(log, "File size limit exceeded"))
        return ub_fail(error, UB_ERROR_INPUT, "%s: assembling it passed the output limit of %u MiB",
                       name, job->limits.output_mib);
    if (strstr(log, "out of memory") || strstr(log, "memory exhausted") || strstr(log, "bad_alloc"))
        return ub_fail(error, UB_ERROR_INPUT, "%s: assembling it passed the memory limit of %u MiB",
                       name, job->limits.memory_mib);
    return signal_number == 0 || ub_fail(error, UB_ERROR_INPUT, "%s: the assembler died of it: %s",
                                         name, g_strsignal(signal_number));
}

/* One short printable line, which names the user's file. */
static char *presentable(const Job *job, const char *message) {
    g_autoptr(GString) text = g_string_new(message);
    ub_string_replace(text, job->input, job->assembly->name, 0);
    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    for (char *at = valid; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    return g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), LONGEST_MESSAGE));
}

/* The first line of the input that the log mentions from here on, or 0. For a mistake in a macro
 * or an included file, that comes after the error itself. */
static int line_mentioned(const Job *job, const char *log) {
    const char *place = strstr(log, job->input);
    place = place ? place + strlen(job->input) : "";
    return place[0] == ':' ? (int)g_ascii_strtoll(place + 1, NULL, 10) : 0;
}

static void report_mistake(const Job *job, const char *log, GError **error) {
    const char *name = job->assembly->name;
    g_autoptr(GRegex) pattern = g_regex_new("^(.*?): (?:Fatal error|Error|error): (.*)$",
                                            G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, log, 0, &match)) {
        g_autofree char *message = presentable(job, log);
        ub_fail(error, UB_ERROR_INPUT, "%s: the assembler failed: %s", name, message);
        return;
    }
    int start = 0;
    g_match_info_fetch_pos(match, 0, &start, NULL);
    g_autofree char *place = g_match_info_fetch(match, 1);
    g_autofree char *cause = g_match_info_fetch(match, 2);
    bool in_other_file = !g_str_has_prefix(place, job->input) && place[0] != '<';
    g_autofree char *placed = g_strconcat(place, ": ", cause, NULL);
    g_autofree char *message = presentable(job, in_other_file ? placed : cause);
    int line = in_other_file ? 0 : line_mentioned(job, log + start);
    if (line > 0)
        ub_fail(error, UB_ERROR_INPUT, "%s:%d: %s", name, line, message);
    else
        ub_fail(error, UB_ERROR_INPUT, "%s: %s", name, message);
}

static UbAssemblyOutcome assemble_with_log(Job *job, int log, GError **error) {
    int status = 0;
    if (!run_assembler(job, log, &status, error))
        return UB_ASSEMBLER_MISSING;
    if (status == 0)
        return UB_ASSEMBLED;
    g_autofree char *messages = read_log(log);
    if (!check_limits(job, status, messages, error))
        return UB_ASSEMBLER_FAILED;
    report_mistake(job, messages, error);
    return UB_ASSEMBLER_REJECTED;
}

static UbAssemblyOutcome assemble_in_folder(Job *job, UbImage **image, GError **error) {
    if (!write_input(job, error))
        return UB_ASSEMBLER_FAILED;
    /* A file, since the output limit then bounds the messages too. */
    int log = open(job->log, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (log < 0) {
        ub_fail(error, UB_ERROR_FAILED, "%s: %s", job->log, g_strerror(errno));
        return UB_ASSEMBLER_FAILED;
    }
    UbAssemblyOutcome outcome = assemble_with_log(job, log, error);
    close(log);
    if (outcome != UB_ASSEMBLED || !job->assembly->marks)
        return outcome;
    char *bytes = NULL;
    gsize size = 0;
    if (job->assembly->object && g_file_get_contents(job->object, &bytes, &size, NULL))
        *job->assembly->object = g_bytes_new_take(bytes, size);
    *image = ub_image_open_marked(job->object, job->assembly->name, job->assembly->marks, error);
    return *image ? UB_ASSEMBLED : UB_ASSEMBLER_FAILED;
}

static bool make_folder(Job *job, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autofree char *folder = g_dir_make_tmp("ubound-XXXXXX", &cause);
    if (!folder)
        return ub_fail(error, UB_ERROR_FAILED, "no temporary folder: %s", cause->message);
    job->folder = ub_absolute_path(folder, NULL);
    job->input = g_build_filename(job->folder, "input.s", NULL);
    job->object = g_build_filename(job->folder, "input.o", NULL);
    job->log = g_build_filename(job->folder, "messages", NULL);
    return true;
}

/* A killed clang leaves files of its own. */
static void remove_folder(Job *job) {
    g_autoptr(GDir) folder = g_dir_open(job->folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(job->folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(job->folder);
    g_free(job->folder);
    g_free(job->input);
    g_free(job->object);
    g_free(job->log);
}

/* A request to stop waits until the folder is gone. Ctrl-C ends the assembler at once. */
static void defer_signals(Job *job) {
    sigset_t deferred;
    sigemptyset(&deferred);
    sigaddset(&deferred, SIGINT);
    sigaddset(&deferred, SIGTERM);
    sigaddset(&deferred, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &deferred, &job->signal_mask);
}

static bool run_linker(const Job *job, const GPtrArray *objects, guint first, GError **error) {
    g_autoptr(UbStrvBuilder) words = ub_strv_builder_new();
    g_autofree char *linker = gnu_tool("ld");
    ub_strv_builder_add_many(words, linker, "-r", "--discard-none", "--allow-multiple-definition",
                             "--unique=.text*", "--unique=.rodata*", "--unique=.data*",
                             "--unique=.bss*", "-o", job->object, NULL);
    for (guint i = 0; i < objects->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/%u.o", job->folder, i);
        gsize size = 0;
        const char *bytes = g_bytes_get_data(objects->pdata[(first + i) % objects->len], &size);
        if (!g_file_set_contents(path, bytes, (gssize)size, error))
            return false;
        ub_strv_builder_add(words, path);
    }
    g_auto(GStrv) command = ub_strv_builder_end(words);
    g_autofree char *messages = NULL;
    int status = 0;
    return g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL,
                        NULL, NULL, &messages, &status, error) &&
           (status == 0 ||
            ub_fail(error, UB_ERROR_INPUT, "%.*s", (int)strcspn(messages, "\n"), messages));
}

UbImage *ub_link_objects(const GPtrArray *objects, guint first, const char *name, GArray *marks,
                         GError **error) {
    Job job = {0};
    UbImage *image = NULL;
    g_autoptr(GError) cause = NULL;
    defer_signals(&job);
    if (make_folder(&job, error)) {
        if (run_linker(&job, objects, first, &cause))
            image = ub_image_open_marked(job.object, name, marks, error);
        else
            ub_fail(error, cause->domain == UB_ERROR ? UB_ERROR_INPUT : UB_ERROR_FAILED,
                    "cannot join the files with `ld`: %s", cause->message);
        remove_folder(&job);
    }
    pthread_sigmask(SIG_SETMASK, &job.signal_mask, NULL);
    return image;
}

UbAssemblyOutcome ub_assemble(const UbAssembly *assembly, UbImage **image, GError **error) {
    Job job = {.assembly = assembly, .limits = limits_for(assembly->text)};
    defer_signals(&job);
    UbAssemblyOutcome outcome = UB_ASSEMBLER_FAILED;
    if (make_folder(&job, error)) {
        outcome = assemble_in_folder(&job, image, error);
        remove_folder(&job);
    }
    pthread_sigmask(SIG_SETMASK, &job.signal_mask, NULL);
    return outcome;
}
