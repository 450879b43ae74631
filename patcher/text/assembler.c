#include "patcher/text/assembler.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "patcher/object/marks.h"
#include "patcher/text/binutils.h"
#include "ubound/backports.h"

enum { MIB = 1 << 20, WAITING_FACTOR = 6, LOG_BYTES = 64 << 10, LONGEST_MESSAGE = 200 };
enum { READING, WRITING };

typedef struct {
    unsigned seconds, memory_mib, output_mib;
} Limits;

struct UbAssembly {
    UbAssemblyOptions options;
    Limits limits;
    int pipe[2];
    char input[32];   /* the pipe's path */
    UbMemoryFile log; /* a file, since the output limit then bounds the messages too */
    GPid child;       /* 0 unless it has yet to be waited for */
};

/* Honest input needs resources in proportion to its size; `.rept 2000000000` does not. */
static Limits limits_for(size_t size) {
    unsigned mib = (unsigned)(size / MIB);
    return (Limits){.seconds = 4 + mib, .memory_mib = 1024 + 64 * mib, .output_mib = 256 + 4 * mib};
}

static void lower_limit(int resource, rlim_t value) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = MIN(limit.rlim_cur, value);
    setrlimit(resource, &limit);
}

static void prepare_child(void *data) {
    const UbAssembly *assembly = data;
    dup2(assembly->log.descriptor, STDERR_FILENO);
    fcntl(assembly->pipe[READING], F_SETFD, 0);
    ub_memory_file_pass_on(assembly->options.object);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    lower_limit(RLIMIT_CPU, assembly->limits.seconds);
    lower_limit(RLIMIT_FSIZE, (rlim_t)assembly->limits.output_mib * MIB);
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_DATA, (rlim_t)assembly->limits.memory_mib * MIB);
    alarm(assembly->limits.seconds * WAITING_FACTOR); /* for an .include that blocks */
}

/* Line markers, as in `# 40 "sum.c"`, become plain comments, so that errors give physical lines. */
static void hide_line_markers(GString *text) {
    for (char *at = text->str; (at = strchr(at, '#')); at++) {
        bool starts_statement = at == text->str || at[-1] == '\n';
        if (starts_statement && g_ascii_isdigit(at[1 + strspn(at + 1, " \t")]))
            at[1] = '#';
    }
}

static char *package_of(UbAssembler assembler) {
    if (assembler == UB_CLANG || ub_target == ub_host)
        return g_strdup(assembler == UB_CLANG ? "clang" : "binutils");
    return g_strdelimit(g_strconcat("binutils-", ub_target->triple, NULL), "_", '-');
}

static GStrv command_line(const UbAssembly *assembly) {
    const UbAssemblyOptions *options = &assembly->options;
    g_autoptr(UbStrvBuilder) words = ub_strv_builder_new();
    g_autofree char *gnu_as = ub_gnu_tool("as");
    if (options->assembler == UB_GNU_AS)
        ub_strv_builder_add_many(words, gnu_as, ub_target->text->gnu_option, "--no-warn", NULL);
    else
        ub_strv_builder_add_many(words, "clang", "-target", ub_target->triple,
                                 ub_target->text->clang_option, "-fintegrated-cc1", "-c", "-w",
                                 "-x", "assembler", NULL);
    ub_strv_builder_add(words, options->assembler == UB_GNU_AS ? "--keep-locals" : "-Wa,-L");
    g_autofree char *includes = ub_absolute_path(options->include_folder, NULL);
    ub_strv_builder_add_many(words, "-I", includes, "-o", options->object->path, assembly->input,
                             NULL);
    return ub_strv_builder_end(words);
}

static bool spawn(UbAssembly *assembly, GError **error) {
    g_auto(GStrv) command = command_line(assembly);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", true);
    /* As ub_reserve_heap does for ubound. It saves the assembler a tenth of its time. */
    environment = g_environ_setenv(environment, "GLIBC_TUNABLES",
                                   "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x1000000:"
                                   "glibc.malloc.mmap_threshold=0x2000000",
                                   false);
    g_autoptr(GError) cause = NULL;
    g_autofree char *package = package_of(assembly->options.assembler);
    return g_spawn_async(NULL, command, environment,
                         G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                             G_SPAWN_STDOUT_TO_DEV_NULL,
                         prepare_child, assembly, &assembly->child, &cause) ||
           ub_fail(error, UB_ERROR_FAILED, "%s needs the assembler `%s` (package %s): %s",
                   assembly->options.name, command[0], package, cause->message);
}

static void close_end(UbAssembly *assembly, int end) {
    if (assembly->pipe[end] >= 0)
        close(assembly->pipe[end]);
    assembly->pipe[end] = -1;
}

UbAssembly *ub_assembly_start(const UbAssemblyOptions *options, GError **error) {
    g_autoptr(UbAssembly) assembly = g_new(UbAssembly, 1);
    ub_memory_file_close(options->object);
    *options->object = ub_memory_file(NULL, 0);
    *assembly =
        (UbAssembly){*options, limits_for(options->size), {-1, -1}, .log = ub_memory_file(NULL, 0)};
    if (!ub_memory_file_check(options->object, error) ||
        !ub_memory_file_check(&assembly->log, error) ||
        !g_unix_open_pipe(assembly->pipe, FD_CLOEXEC, error))
        return NULL;
    assembly->pipe[READING] = ub_above_standard_streams(assembly->pipe[READING]);
    fcntl(assembly->pipe[WRITING], F_SETPIPE_SZ, MIB); /* so that neither waits for the other */
    g_snprintf(assembly->input, sizeof assembly->input, "/proc/self/fd/%d",
               assembly->pipe[READING]);
    if (!spawn(assembly, error))
        return NULL;
    close_end(assembly, READING);
    return g_steal_pointer(&assembly);
}

/* If the assembler has stopped reading, its status tells why. */
void ub_assembly_feed(UbAssembly *assembly, GString *text, bool is_last) {
    hide_line_markers(is_last ? g_string_append_c(text, '\n') : text);
    struct sigaction before;
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
    ssize_t count = 0;
    for (size_t done = 0; done < text->len && count >= 0; done += (size_t)count)
        count =
            TEMP_FAILURE_RETRY(write(assembly->pipe[WRITING], text->str + done, text->len - done));
    sigaction(SIGPIPE, &before, NULL);
    if (is_last)
        close_end(assembly, WRITING);
}

static char *read_log(int log) {
    char *bytes = g_malloc0(LOG_BYTES + 1);
    if (pread(log, bytes, LOG_BYTES, 0) < 0)
        bytes[0] = '\0';
    return bytes;
}

static bool check_limits(const UbAssembly *assembly, int status, const char *log, GError **error) {
    const char *name = assembly->options.name;
    int signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal_number == SIGXCPU || signal_number == SIGALRM)
        return ub_fail(error, UB_ERROR_INPUT, "%s: assembling it passed the time limit of %u s",
                       name,
                       assembly->limits.seconds * (signal_number == SIGALRM ? WAITING_FACTOR : 1));
    if (signal_number == SIGXFSZ || strstr(log, "File too large") ||
        strstr(log, "File size limit exceeded"))
        return ub_fail(error, UB_ERROR_INPUT, "%s: assembling it passed the output limit of %u MiB",
                       name, assembly->limits.output_mib);
    if (strstr(log, "out of memory") || strstr(log, "memory exhausted") || strstr(log, "bad_alloc"))
        return ub_fail(error, UB_ERROR_INPUT, "%s: assembling it passed the memory limit of %u MiB",
                       name, assembly->limits.memory_mib);
    return signal_number == 0 || ub_fail(error, UB_ERROR_INPUT, "%s: the assembler died of it: %s",
                                         name, g_strsignal(signal_number));
}

/* One short printable line, which names the user's file. */
static char *presentable(const UbAssembly *assembly, const char *message) {
    g_autoptr(GString) text = g_string_new(message);
    ub_string_replace(text, assembly->input, assembly->options.name, 0);
    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    for (char *at = valid; *at; at++)
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    return g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), LONGEST_MESSAGE));
}

/* The first line of the input that the log mentions from here on, or 0. For a mistake in a macro
 * or an included file, that comes after the error itself. */
static int line_mentioned(const UbAssembly *assembly, const char *log) {
    const char *place = strstr(log, assembly->input);
    place = place ? place + strlen(assembly->input) : "";
    return place[0] == ':' ? (int)g_ascii_strtoll(place + 1, NULL, 10) : 0;
}

static void report_mistake(const UbAssembly *assembly, const char *log, GError **error) {
    const char *name = assembly->options.name;
    g_autoptr(GRegex) pattern = g_regex_new("^(.*?): (?:Fatal error|Error|error): (.*)$",
                                            G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, log, 0, &match)) {
        g_autofree char *message = presentable(assembly, log);
        ub_fail(error, UB_ERROR_INPUT, "%s: the assembler failed: %s", name, message);
        return;
    }
    int start = 0;
    g_match_info_fetch_pos(match, 0, &start, NULL);
    g_autofree char *place = g_match_info_fetch(match, 1);
    g_autofree char *cause = g_match_info_fetch(match, 2);
    bool in_other_file = !g_str_has_prefix(place, assembly->input) && place[0] != '<';
    g_autofree char *placed = g_strconcat(place, ": ", cause, NULL);
    g_autofree char *message = presentable(assembly, in_other_file ? placed : cause);
    int line = in_other_file ? 0 : line_mentioned(assembly, log + start);
    if (line > 0)
        ub_fail(error, UB_ERROR_INPUT, "%s:%d: %s", name, line, message);
    else
        ub_fail(error, UB_ERROR_INPUT, "%s: %s", name, message);
}

static bool wait_for(UbAssembly *assembly, int *status) {
    GPid child = assembly->child;
    assembly->child = 0;
    return TEMP_FAILURE_RETRY(waitpid(child, status, 0)) == child;
}

UbAssemblyOutcome ub_assembly_finish(UbAssembly *assembly, GArray *marks, UbImage **image,
                                     GError **error) {
    int status = 0;
    if (!wait_for(assembly, &status)) {
        ub_fail(error, UB_ERROR_FAILED, "lost the assembler: %s", g_strerror(errno));
        return UB_ASSEMBLER_MISSING;
    }
    if (status == 0) {
        ub_memory_file_seal(assembly->options.object);
        *image = ub_image_open_marked(assembly->options.object->path, assembly->options.name, marks,
                                      error);
        return *image ? UB_ASSEMBLED : UB_ASSEMBLER_FAILED;
    }
    g_autofree char *messages = read_log(assembly->log.descriptor);
    if (!check_limits(assembly, status, messages, error))
        return UB_ASSEMBLER_FAILED;
    report_mistake(assembly, messages, error);
    return UB_ASSEMBLER_REJECTED;
}

void ub_assembly_free(UbAssembly *assembly) {
    if (!assembly)
        return;
    if (assembly->child > 0 && kill(assembly->child, SIGKILL) == 0)
        wait_for(assembly, NULL);
    close_end(assembly, READING);
    close_end(assembly, WRITING);
    ub_memory_file_close(&assembly->log);
    g_free(assembly);
}
