#include "runner/cli/run_build.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ubound/backports.h"

enum { OPEN_FOLDERS = 8 };

/* A language's compiler can link those before it. */
typedef enum { OBJECT_CODE, C_OR_ASSEMBLY, CXX, FORTRAN, LANGUAGE_COUNT } Language;

static const struct {
    const char *variable, *compiler;
    const char *const *suffixes;
} languages[LANGUAGE_COUNT] = {
    [OBJECT_CODE] = {"CC", "cc", (const char *const[]){".o", ".a", NULL}},
    [C_OR_ASSEMBLY] = {"CC", "cc", (const char *const[]){".c", ".s", ".S", NULL}},
    [CXX] = {"CXX", "c++", (const char *const[]){".cc", ".cpp", ".cxx", ".c++", ".C", NULL}},
    [FORTRAN] = {"FC", "gfortran",
                 (const char *const[]){".f", ".for", ".f90", ".f95", ".f03", ".f08", ".F", ".FOR",
                                       ".F90", ".F95", ".F03", ".F08", NULL}},
};

struct UbBuild {
    char *folder, *program;
    GStrv flags, sources;
    pid_t sweeper; /* removes the folder when the lifeline closes */
    int lifeline;
};

static Language language_of(const char *path) {
    const char *suffix = strrchr(path, '.');
    Language language = OBJECT_CODE;
    while (language < LANGUAGE_COUNT &&
           !(suffix && g_strv_contains(languages[language].suffixes, suffix)))
        language++;
    return language;
}

bool ub_is_source(const char *path) {
    return language_of(path) != LANGUAGE_COUNT;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *walk) {
    remove(path);
    return 0;
}

static void remove_tree(const char *folder) {
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

/* In a session of its own, which signals for ubound's process group do not reach. */
static G_GNUC_NORETURN void sweep_after_ubound(const char *folder, int lifeline) {
    setsid();
    dup2(lifeline, STDIN_FILENO);
    ub_close_from(STDIN_FILENO + 1);
    char nothing;
    TEMP_FAILURE_RETRY(read(STDIN_FILENO, &nothing, 1));
    remove_tree(folder);
    _exit(EXIT_SUCCESS);
}

static bool make_folder(UbBuild *build, GError **error) {
    g_autofree char *folder = g_dir_make_tmp("ubound-XXXXXX", error);
    if (!folder)
        return false;
    build->folder = ub_absolute_path(folder, NULL);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) == 0) {
        build->sweeper = fork();
        if (build->sweeper == 0)
            sweep_after_ubound(build->folder, ends[0]);
        close(ends[0]);
        build->lifeline = ends[1];
    }
    return build->sweeper > 0 ||
           ub_fail(error, UB_ERROR_FAILED, "cannot start a process: %s", g_strerror(errno));
}

static GStrv split_words(const char *text, const char *origin, GError **error) {
    GStrv words = NULL;
    g_autoptr(GError) cause = NULL;
    if (g_shell_parse_argv(text, NULL, &words, &cause))
        return words;
    if (g_error_matches(cause, G_SHELL_ERROR, G_SHELL_ERROR_EMPTY_STRING))
        return g_new0(char *, 1);
    ub_fail(error, UB_ERROR_INPUT, "%s has an unclosed quote: %s", origin, text);
    return NULL;
}

/* Standard output is the program's. */
static void send_output_to_errors(G_GNUC_UNUSED void *nothing) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* `task` completes "cc could not ...". `messages` gets what it says, unless it is NULL. */
static bool run_compiler(Language language, UbStrvBuilder *arguments, const char *task,
                         char **messages, GError **error) {
    const char *variable = languages[language].variable, *chosen = g_getenv(variable);
    g_auto(GStrv) compiler = split_words(chosen ? chosen : "", variable, error);
    if (!compiler)
        return false;
    g_auto(GStrv) middle = ub_strv_builder_end(arguments);
    g_autoptr(UbStrvBuilder) words = ub_strv_builder_new();
    ub_strv_builder_add(words, compiler[0] ? compiler[0] : languages[language].compiler);
    ub_strv_builder_addv(words, (const char **)compiler + (compiler[0] != NULL));
    ub_strv_builder_addv(words, (const char **)middle);
    g_auto(GStrv) command = ub_strv_builder_end(words);

    g_autoptr(GError) cause = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, send_output_to_errors, NULL, NULL,
                      messages, &status, &cause))
        return ub_fail(error, UB_ERROR_FAILED, "cannot run the compiler %s; install it, or set $%s",
                       command[0], variable);
    return status == 0 || ub_fail(error, UB_ERROR_INPUT, "%s could not %s", command[0], task);
}

static bool compile(const UbBuild *build, const char *source, const char *object, const char *flag,
                    char **messages, GError **error) {
    g_autoptr(UbStrvBuilder) arguments = ub_strv_builder_new();
    /* Debug information changes no code, and gives the report its lines. */
    ub_strv_builder_add(arguments, "-g");
    ub_strv_builder_addv(arguments, (const char **)build->flags);
    if (language_of(source) == FORTRAN)
        ub_strv_builder_add_many(arguments, "-J", build->folder, NULL);
    ub_strv_builder_add_many(arguments, "-c", source, "-o", object, flag, NULL);
    g_autofree char *task = g_strconcat("compile ", source, NULL);
    return run_compiler(language_of(source), arguments, task, messages, error);
}

static bool compile_and_link(const UbBuild *build, const char *const sources[], GError **error) {
    g_autoptr(UbStrvBuilder) arguments = ub_strv_builder_new();
    Language linker = OBJECT_CODE;
    bool has_cxx = false;
    for (int i = 0; sources[i]; i++) {
        Language language = language_of(sources[i]);
        if (access(sources[i], R_OK) != 0)
            return ub_fail(error, UB_ERROR_INPUT, "%s: %s", sources[i], g_strerror(errno));
        g_autofree char *object = g_strdup_printf("%s.%d.o", build->program, i);
        if (language != OBJECT_CODE && !compile(build, sources[i], object, NULL, NULL, error))
            return false;
        ub_strv_builder_add(arguments, language == OBJECT_CODE ? sources[i] : object);
        linker = MAX(linker, language);
        has_cxx = has_cxx || language == CXX;
    }
    /* After the objects, where the libraries among them must stand. */
    ub_strv_builder_addv(arguments, (const char **)build->flags);
    if (has_cxx && linker != CXX)
        ub_strv_builder_add(arguments, "-lstdc++");
    ub_strv_builder_add_many(arguments, "-lm", "-o", build->program, NULL);
    return run_compiler(linker, arguments, "link the program", NULL, error);
}

UbBuild *ub_build_new(const char *const sources[], const char *flags, GError **error) {
    g_autoptr(UbBuild) build = g_new0(UbBuild, 1);
    build->lifeline = -1;
    build->sources = g_strdupv((char **)sources);
    build->flags = split_words(flags, "--cflags", error);
    if (!build->flags || !make_folder(build, error))
        return NULL;
    g_autofree char *name = g_path_get_basename(sources[0]);
    *strrchr(name, '.') = '\0';
    build->program = g_build_filename(build->folder, *name ? name : "program", NULL);
    return compile_and_link(build, sources, error) ? g_steal_pointer(&build) : NULL;
}

void ub_build_free(UbBuild *build) {
    if (!build)
        return;
    if (build->folder)
        remove_tree(build->folder);
    if (build->sweeper > 0) {
        kill(build->sweeper, SIGKILL);
        waitpid(build->sweeper, NULL, 0);
    }
    if (build->lifeline >= 0)
        close(build->lifeline);
    g_strfreev(build->flags);
    g_strfreev(build->sources);
    g_free(build->program);
    g_free(build->folder);
    g_free(build);
}

const char *ub_build_program(const UbBuild *build) {
    return build->program;
}

char *ub_build_remarks(const UbBuild *build, const char *flag) {
    GString *all = g_string_new(NULL);
    g_autofree char *object = g_strconcat(build->program, ".remarks.o", NULL);
    for (char **source = build->sources; *source; source++) {
        g_autofree char *messages = NULL;
        if (language_of(*source) != OBJECT_CODE &&
            compile(build, *source, object, flag, &messages, NULL))
            g_string_append(all, messages);
    }
    return g_string_free(all, false);
}
