#include "runner/sweep/fingerprint.h"

#include <sys/stat.h>

#include "runner/sweep/digest.h"
#include "runner/sweep/layout.h"
#include "ubound/backports.h"

/* A larger file is known by its size and time. */
enum { MOST_HASHED_BYTES = 16 << 20 };

typedef struct {
    struct stat status;
    char *hash;
    GStrv includes;
} KnownFile;

struct UbHasher {
    GHashTable *files;   /* path to KnownFile */
    GHashTable *folders; /* path to the hash of all that it holds */
    GRegex *include, *source_name;
};

static void free_known_file(void *record) {
    KnownFile *file = record;
    g_free(file->hash);
    g_strfreev(file->includes);
    g_free(file);
}

UbHasher *ub_hasher_new(void) {
    const GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_MULTILINE;
    UbHasher *hasher = g_new(UbHasher, 1);
    *hasher =
        (UbHasher){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_known_file),
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                   /* Of the preprocessor, the assembler and Fortran. */
                   g_regex_new("^[ \t]*[#.]?[ \t]*include[ \t]*[\"<']([^\">'\n]+)", flags, 0, NULL),
                   g_regex_new("\\.(c|cc|cpp|cxx|c\\+\\+|h|hh|hpp|s|f|for|f[0-9][0-9]|inc|mk)$|/"
                               "(gnu)?make(file[^/]*|\\.[^/]*)$",
                               flags, 0, NULL)};
    return hasher;
}

void ub_hasher_free(UbHasher *hasher) {
    if (!hasher)
        return;
    g_hash_table_unref(hasher->files);
    g_hash_table_unref(hasher->folders);
    g_regex_unref(hasher->include);
    g_regex_unref(hasher->source_name);
    g_free(hasher);
}

static GStrv find_includes(const UbHasher *hasher, const char *text, size_t size) {
    g_autoptr(UbStrvBuilder) names = ub_strv_builder_new();
    g_autoptr(GMatchInfo) match = NULL;
    bool is_text = text && !memchr(text, '\0', size);
    for (bool found = is_text && g_regex_match(hasher->include, text, 0, &match); found;
         found = g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        ub_strv_builder_add(names, name);
    }
    return ub_strv_builder_end(names);
}

static bool is_unchanged(const struct stat *before, const struct stat *now) {
    return before->st_size == now->st_size && before->st_ino == now->st_ino &&
           before->st_ctim.tv_sec == now->st_ctim.tv_sec &&
           before->st_ctim.tv_nsec == now->st_ctim.tv_nsec;
}

/* NULL for anything but a regular file. */
static const KnownFile *know_file(UbHasher *hasher, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    KnownFile *file = g_hash_table_lookup(hasher->files, path);
    if (file && is_unchanged(&file->status, &status))
        return file;
    g_autofree char *bytes = NULL;
    size_t size = 0;
    /* The files of /proc have no size, and some have no end. */
    if (status.st_size > 0 && status.st_size <= MOST_HASHED_BYTES)
        g_file_get_contents(path, &bytes, &size, NULL);
    struct timespec time = status.st_size > 0 ? status.st_mtim : (struct timespec){0};
    file = g_new(KnownFile, 1);
    *file = (KnownFile){
        status,
        bytes ? g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)bytes, size)
              : g_strdup_printf("%ld %ld.%ld", status.st_size, time.tv_sec, time.tv_nsec),
        find_includes(hasher, bytes, size)};
    g_hash_table_replace(hasher->files, g_strdup(path), file);
    return file;
}

typedef struct {
    UbHasher *hasher;
    const UbSuite *suite;
    const char *origin; /* of which the build's folder is a copy */
    GChecksum *digest;
    GPtrArray *include_folders;
    GHashTable *seen;
} Scan;

/* The suite file is left out, or a new size in it would redo every run. */
static const char *hash_folder(const Scan *scan, const char *folder) {
    char *hash = g_hash_table_lookup(scan->hasher->folders, folder);
    if (hash)
        return hash;
    g_autofree char *suite_name = g_path_get_basename(scan->suite->path);
    g_autoptr(GChecksum) digest = ub_digest_new();
    g_auto(GStrv) names = ub_list_folder(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (ub_is_passed_over(path) ||
            (g_str_equal(folder, scan->suite->folder) && g_str_equal(*name, suite_name)))
            continue;
        const KnownFile *file = know_file(scan->hasher, path);
        g_autofree char *target = g_file_read_link(path, NULL);
        ub_digest_text(digest, *name);
        ub_digest_word(digest, scan->suite,
                       file     ? file->hash
                       : target ? target
                                : hash_folder(scan, path));
    }
    hash = g_strdup(g_checksum_get_string(digest));
    g_hash_table_insert(scan->hasher->folders, g_strdup(folder), hash);
    return hash;
}

/* Takes every header that a name could mean, whatever the conditions around it. */
static void add_source(const Scan *scan, const char *name, const char *folder) {
    g_autofree char *path = ub_absolute_path(name, folder);
    if (!g_hash_table_add(scan->seen, g_strdup(path)))
        return;
    const KnownFile *file = know_file(scan->hasher, path);
    if (!file)
        return;
    ub_digest_text(scan->digest, file->hash);
    g_autofree char *beside = g_path_get_dirname(path);
    for (char **header = file->includes; *header; header++) {
        add_source(scan, *header, beside);
        for (guint i = 0; i < scan->include_folders->len; i++)
            add_source(scan, *header, scan->include_folders->pdata[i]);
    }
}

static void add_paths(GPtrArray *paths, char *const words[], const char *origin) {
    for (; *words; words++) {
        g_autofree char *word = ub_place_word(*words, origin);
        UbPathsInWord parts = ub_paths_in_word(word);
        for (const char **part = parts.items; *part; part++)
            g_ptr_array_add(paths, ub_absolute_path(*part, origin));
    }
}

/* Each -lNAME may mean a file in any folder that the build names. */
static void add_libraries(GPtrArray *paths, guint named, char *const words[]) {
    for (; *words; words++) {
        g_auto(GStrv) options = g_strsplit_set(*words, " =,", -1);
        for (char **option = options; *option; option++)
            for (guint i = 0; g_str_has_prefix(*option, "-l") && i < named; i++) {
                const char *folder = paths->pdata[i], *name = *option + strlen("-l");
                g_ptr_array_add(paths, g_strconcat(folder, "/lib", name, ".a", NULL));
                g_ptr_array_add(paths, g_strconcat(folder, "/lib", name, ".so", NULL));
            }
    }
}

/* All that the words of a build may name. */
static GPtrArray *paths_of_build(const UbRecipe *recipe, const char *origin) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    add_paths(paths, recipe->build_environment, origin);
    for (guint i = 0; i < recipe->steps->len; i++)
        add_paths(paths, recipe->steps->pdata[i], origin);
    guint named = paths->len;
    for (guint i = 0; i < recipe->steps->len; i++)
        add_libraries(paths, named, recipe->steps->pdata[i]);
    return paths;
}

/* Which files a makefile reads is not known, so all in its folder count. The suite's own folder
 * holds much else, so there only sources and makefiles do. */
static void add_make_folder(const Scan *scan, const UbPlannedBuild *build, const char *name) {
    g_autofree char *placed = ub_place_word(name, scan->origin);
    g_autofree char *folder = ub_absolute_path(placed, scan->origin);
    if (!ub_path_below(folder, scan->origin)) {
        ub_digest_text(scan->digest, hash_folder(scan, folder));
        return;
    }
    g_autoptr(UbLayout) layout = ub_lay_out(scan->suite, build);
    for (guint i = 0; i < layout->entries->len; i++) {
        const char *path = ((const UbLayoutEntry *)layout->entries->pdata[i])->path;
        if (g_regex_match(scan->hasher->source_name, path, 0, NULL))
            add_source(scan, path, scan->origin);
    }
}

static void add_sources(const Scan *scan, const UbPlannedBuild *build) {
    g_autoptr(GPtrArray) paths = paths_of_build(build->recipe, scan->origin);
    for (guint i = 0; i < paths->len; i++)
        if (g_file_test(paths->pdata[i], G_FILE_TEST_IS_DIR))
            g_ptr_array_add(scan->include_folders, g_strdup(paths->pdata[i]));
    for (guint i = 0; i < paths->len; i++)
        if (g_regex_match(scan->hasher->source_name, paths->pdata[i], 0, NULL))
            add_source(scan, paths->pdata[i], scan->origin);
    const UbBenchmark *benchmark = build->benchmark;
    char **const lists[] = {benchmark->sources, benchmark->common, benchmark->inputs};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **path = lists[i]; *path; path++)
            if (g_file_test(*path, G_FILE_TEST_IS_DIR))
                ub_digest_text(scan->digest, hash_folder(scan, *path));
            else
                add_source(scan, *path, scan->origin);
}

static char *fingerprint_of_build(UbHasher *hasher, const UbSuite *suite,
                                  const UbPlannedBuild *build) {
    g_autoptr(GChecksum) digest = ub_digest_new();
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Scan scan = {hasher, suite, ub_origin_of(suite, build->benchmark), digest, folders, seen};
    ub_digest_text(digest, build->id);
    ub_digest_word(digest, suite, scan.origin);
    if (build->benchmark->directory)
        ub_digest_text(digest, hash_folder(&scan, scan.origin));
    add_sources(&scan, build);
    for (guint i = 0; !build->benchmark->directory && i < build->recipe->steps->len; i++) {
        const char *folder = ub_folder_of_make(build->recipe->steps->pdata[i]);
        if (folder)
            add_make_folder(&scan, build, folder);
    }
    return g_strdup(g_checksum_get_string(digest));
}

static char *fingerprint_of_run(const UbSuite *suite, const UbPlannedRun *run) {
    g_autoptr(GChecksum) digest = ub_digest_new();
    ub_digest_text(digest, run->build->fingerprint);
    ub_digest_words(digest, suite, run->recipe->command);
    ub_digest_words(digest, suite, run->recipe->environment);
    ub_digest_words(digest, suite, run->recipe->options);
    ub_digest_word(digest, suite, run->recipe->input);
    ub_digest_text(digest, run->recipe->pattern);
    if (run->recipe->tries)
        ub_digest_text(digest, "try");
    return g_strdup(g_checksum_get_string(digest));
}

void ub_take_fingerprints(UbHasher *hasher, UbPlan *plan) {
    for (guint i = 0; i < plan->builds->len; i++) {
        UbPlannedBuild *build = plan->builds->pdata[i];
        build->fingerprint = fingerprint_of_build(hasher, plan->suite, build);
    }
    for (guint i = 0; i < plan->runs->len; i++) {
        UbPlannedRun *run = plan->runs->pdata[i];
        run->fingerprint = fingerprint_of_run(plan->suite, run);
    }
}

static void add_mark(json_t *marks, const UbSuite *suite, const char *name, const KnownFile *file) {
    g_autoptr(GChecksum) digest = ub_digest_new();
    ub_digest_word(digest, suite, name);
    ub_digest_text(digest, file ? file->hash : NULL);
    json_array_append_new(marks, json_string(g_checksum_get_string(digest)));
}

/* In the PATH that the job's variables set, or else in ours. */
static const KnownFile *know_tool(UbHasher *hasher, const char *name, char **variables) {
    const char *own = g_environ_getenv(variables, "PATH"), *list = own ? own : g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(list ? list : "/bin:/usr/bin", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        const KnownFile *file = know_file(hasher, path);
        if (file && file->status.st_mode & S_IXUSR)
            return file;
    }
    return NULL;
}

/* A tool that is missing has a mark too, so that installing it is a change. */
static void mark_tool(UbHasher *hasher, const UbSuite *suite, const char *name, char **variables,
                      json_t *marks) {
    if (!strchr(name, '/'))
        add_mark(marks, suite, name, know_tool(hasher, name, variables));
}

/* The compilers that a makefile is likely to call, and the variables that it inherits. */
static void mark_tools_of_make(UbHasher *hasher, const UbSuite *suite, char **variables,
                               json_t *marks) {
    static const char *const tools[] = {"cc",    "c++",     "gcc",   "g++",    "gfortran", "f77",
                                        "clang", "clang++", "mpicc", "mpicxx", "mpif90"};
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        const KnownFile *file = know_tool(hasher, tools[i], variables);
        if (file)
            add_mark(marks, suite, tools[i], file);
    }
    for (const char *const *name = ub_build_variables; *name; name++) {
        g_autofree char *setting = g_strconcat(*name, "=", g_getenv(*name), NULL);
        add_mark(marks, suite, setting, NULL);
    }
}

/* As in CC=icx. */
static void mark_assigned_tools(UbHasher *hasher, const UbSuite *suite, char *const words[],
                                char **variables, json_t *marks) {
    for (; *words; words++)
        if (g_str_has_prefix(*words, "CC=") || g_str_has_prefix(*words, "CXX=") ||
            g_str_has_prefix(*words, "FC="))
            mark_tool(hasher, suite, strchr(*words, '=') + 1, variables, marks);
}

static void mark_files(UbHasher *hasher, const UbSuite *suite, const GPtrArray *paths,
                       json_t *marks) {
    for (guint i = 0; i < paths->len; i++) {
        const KnownFile *file = know_file(hasher, paths->pdata[i]);
        if (file)
            add_mark(marks, suite, paths->pdata[i], file);
    }
}

json_t *ub_build_marks(UbHasher *hasher, const UbSuite *suite, const UbPlannedBuild *build) {
    json_t *marks = json_array();
    char **variables = build->recipe->build_environment;
    mark_assigned_tools(hasher, suite, variables, variables, marks);
    for (guint i = 0; i < build->recipe->steps->len; i++) {
        char **words = build->recipe->steps->pdata[i];
        mark_tool(hasher, suite, words[0], variables, marks);
        mark_assigned_tools(hasher, suite, words, variables, marks);
        if (ub_folder_of_make(words))
            mark_tools_of_make(hasher, suite, variables, marks);
    }
    g_autoptr(GPtrArray) paths =
        paths_of_build(build->recipe, ub_origin_of(suite, build->benchmark));
    mark_files(hasher, suite, paths, marks);
    return marks;
}

json_t *ub_run_marks(UbHasher *hasher, const UbSuite *suite, const UbPlannedRun *run) {
    json_t *marks = ub_build_marks(hasher, suite, run->build);
    mark_tool(hasher, suite, run->recipe->command[0], run->recipe->environment, marks);
    const char *origin = ub_origin_of(suite, run->build->benchmark);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_paths(paths, run->recipe->command, origin);
    add_paths(paths, run->recipe->environment, origin);
    add_paths(paths, (char *const[]){run->recipe->input, NULL}, origin);
    mark_files(hasher, suite, paths, marks);
    return marks;
}

json_t *ub_common_marks(const json_t *one, const json_t *other) {
    json_t *common = json_array();
    for (size_t i = 0; i < json_array_size(one); i++)
        for (size_t j = 0; j < json_array_size(other); j++)
            if (json_equal(json_array_get(one, i), json_array_get(other, j))) {
                json_array_append(common, json_array_get(one, i));
                break;
            }
    return common;
}

bool ub_has_marks(const json_t *marks, const json_t *wanted) {
    json_auto_t *common = ub_common_marks(wanted, marks);
    return json_array_size(common) == json_array_size(wanted);
}
