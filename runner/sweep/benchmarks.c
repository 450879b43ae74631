#include "runner/sweep/benchmarks.h"

#include <fnmatch.h>

#include "runner/sweep/words.h"
#include "ubound/backports.h"

typedef struct {
    const UbSuite *suite;
    const UbSection *section;
    const UbFiles *files;
} Search;

static void free_benchmark(void *record) {
    UbBenchmark *benchmark = record;
    g_free(benchmark->name);
    g_free(benchmark->label);
    g_strfreev(benchmark->sources);
    g_strfreev(benchmark->common);
    g_strfreev(benchmark->inputs);
    g_free(benchmark->directory);
    g_free(benchmark);
}

static void set_paths(GHashTable *values, const char *name, char *const paths[],
                      const char *directory, const char *copy) {
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    for (int i = 0; paths[i]; i++) {
        const char *below = directory && copy ? ub_path_below(directory, paths[i]) : NULL;
        g_autofree char *copied = below ? g_build_filename(copy, below, NULL) : NULL;
        ub_strv_builder_add(builder, copied ? copied : paths[i]);
    }
    g_hash_table_replace(values, g_strdup(name), ub_strv_builder_end(builder));
}

GHashTable *ub_benchmark_values(const UbSuite *suite, const UbBenchmark *benchmark,
                                const char *copy) {
    GHashTable *values = ub_placeholders_new();
    char *source = benchmark->sources[0], *directory = benchmark->directory;
    g_autofree char *dir =
        source ? g_path_get_dirname(source) : g_strdup(directory ? directory : suite->folder);
    ub_placeholders_set_word(values, "name", benchmark->name);
    ub_placeholders_set_word(values, "suite", suite->folder);
    set_paths(values, "dir", (char *const[]){dir, NULL}, directory, copy);
    set_paths(values, "common", benchmark->common, directory, copy);
    if (source)
        set_paths(values, "sources", benchmark->sources, directory, copy);
    if (source && !benchmark->sources[1])
        set_paths(values, "source", benchmark->sources, directory, copy);
    return values;
}

/* An empty list for a key that is not set. */
static GStrv list_of(const Search *search, const UbEntry *entry, GHashTable *values,
                     GError **error) {
    GStrv items = ub_expand_list(entry ? entry->value : "", values, error);
    if (!items && entry)
        ub_suite_blame(search->suite, entry->line, error);
    return items;
}

static const UbEntry *entry_of(const Search *search, const char *key) {
    return ub_suite_get(search->suite, search->section, key);
}

static bool add_matches(const Search *search, const char *key, GHashTable *values,
                        UbStrvBuilder *paths, GError **error) {
    const UbEntry *entry = entry_of(search, key);
    g_auto(GStrv) patterns = list_of(search, entry, values, error);
    for (int i = 0; entry && patterns && patterns[i]; i++) {
        g_auto(GStrv) found = search->files->find(search->suite->folder, patterns[i]);
        if (!found[0])
            return ub_suite_fail(search->suite, entry->line, error, "no file matches '%s' in %s",
                                 patterns[i], search->suite->folder);
        ub_strv_builder_addv(paths, (const char **)found);
    }
    return patterns != NULL;
}

static GStrv find_matches(const Search *search, const char *key, GHashTable *values,
                          GError **error) {
    g_autoptr(UbStrvBuilder) paths = ub_strv_builder_new();
    return add_matches(search, key, values, paths, error) ? ub_strv_builder_end(paths) : NULL;
}

/* Suites keep such a list beside their sources or one folder down, so a path may start in the
 * list's folder or in one above it. */
static GStrv find_listed(const Search *search, const char *list, const char *pattern) {
    g_autofree char *beside = g_path_get_dirname(list), *above = g_path_get_dirname(beside);
    const char *const folders[] = {search->suite->folder, beside, above};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_auto(GStrv) found = search->files->find(folders[i], pattern);
        if (found[0])
            return g_steal_pointer(&found);
    }
    return NULL;
}

static bool add_listed(const Search *search, const char *list, UbStrvBuilder *paths,
                       GError **error) {
    static const char mark[] = "\xef\xbb\xbf";
    g_autoptr(GString) text = search->files->read(list, error);
    if (!text)
        return false;
    ub_string_replace(text, mark, "", 1);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (int i = 0; lines[i]; i++) {
        if (!*g_strstrip(lines[i]) || *lines[i] == '#')
            continue;
        g_auto(GStrv) found = find_listed(search, list, lines[i]);
        if (!found)
            return ub_fail(error, UB_ERROR_INPUT, "%s:%d: no file matches '%s'", list, i + 1,
                           lines[i]);
        ub_strv_builder_addv(paths, (const char **)found);
    }
    return true;
}

static char *stem_of(const char *path) {
    char *name = g_path_get_basename(path), *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
    return name;
}

static const char *shortest_path(const UbSuite *suite, const char *path) {
    const char *below = ub_path_below(suite->folder, path);
    return below ? below : path;
}

/* A pattern may name the benchmark, its file or a folder on its way, at any depth. */
static bool is_excluded(const char *path, char **patterns) {
    g_autofree char *stem = stem_of(path);
    for (; *patterns; patterns++) {
        g_autofree char *rooted = ub_absolute_path(*patterns, "/");
        const char *pattern = rooted + (g_str_has_prefix(rooted, "/**/") ? strlen("/**/") : 1);
        if (fnmatch(pattern, stem, FNM_NOESCAPE) == 0)
            return true;
        for (const char *tail = path; tail; tail = strchr(tail, '/'))
            if (fnmatch(pattern, tail += *tail == '/', FNM_NOESCAPE | FNM_LEADING_DIR) == 0)
                return true;
    }
    return false;
}

static GStrv without_excluded(const Search *search, char **paths, char **common, char **patterns) {
    g_autoptr(UbStrvBuilder) kept = ub_strv_builder_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *common; common++)
        g_hash_table_add(seen, *common);
    for (; *paths; paths++)
        if (g_hash_table_add(seen, *paths) &&
            !is_excluded(shortest_path(search->suite, *paths), patterns))
            ub_strv_builder_add(kept, *paths);
    return ub_strv_builder_end(kept);
}

static GStrv find_sources(const Search *search, GHashTable *values, char **common, GError **error) {
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    g_auto(GStrv) lists = find_matches(search, "source-list", values, error);
    if (!lists || !add_matches(search, "sources", values, builder, error))
        return NULL;
    for (char **list = lists; *list; list++)
        if (!add_listed(search, *list, builder, error)) {
            ub_suite_blame(search->suite, entry_of(search, "source-list")->line, error);
            return NULL;
        }
    g_auto(GStrv) paths = ub_strv_builder_end(builder);
    g_auto(GStrv) patterns = list_of(search, entry_of(search, "exclude"), NULL, error);
    g_auto(GStrv) kept = patterns ? without_excluded(search, paths, common, patterns) : NULL;
    if (kept && !kept[0] && (paths[0] || lists[0])) {
        ub_suite_fail(search->suite, search->section->line, error,
                      "no source is left after 'exclude' and 'common'");
        return NULL;
    }
    return g_steal_pointer(&kept);
}

static GStrv find_names(const Search *search, GError **error) {
    g_auto(GStrv) names = list_of(search, entry_of(search, "names"), NULL, error);
    g_auto(GStrv) patterns =
        names ? list_of(search, entry_of(search, "exclude"), NULL, error) : NULL;
    if (!patterns)
        return NULL;
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    for (char **name = names; *name; name++)
        if (!is_excluded(*name, patterns))
            ub_strv_builder_add(builder, *name);
    g_auto(GStrv) kept = ub_strv_builder_end(builder);
    if (kept[0] || !names[0])
        return g_steal_pointer(&kept);
    ub_suite_fail(search->suite, entry_of(search, "exclude")->line, error,
                  "no name is left after 'exclude'");
    return NULL;
}

static bool find_directory(const Search *search, UbBenchmark *benchmark, GHashTable *values,
                           GError **error) {
    const UbEntry *entry = entry_of(search, "directory");
    if (!entry)
        return true;
    g_autofree char *path = ub_expand_word(entry->value, values, error);
    if (!path)
        return ub_suite_blame(search->suite, entry->line, error);
    benchmark->directory = ub_absolute_path(path, search->suite->folder);
    return search->files->test(benchmark->directory, G_FILE_TEST_IS_DIR) ||
           ub_suite_fail(search->suite, entry->line, error, "%s is no folder",
                         benchmark->directory);
}

static bool add_benchmark(const Search *search, const char *name, char *const sources[],
                          char **common, GPtrArray *benchmarks, GError **error) {
    UbBenchmark *benchmark = g_new(UbBenchmark, 1);
    *benchmark = (UbBenchmark){search->section, g_strdup(name), g_strdup(name),
                               g_strdupv((char **)sources), .common = g_strdupv(common)};
    g_ptr_array_add(benchmarks, benchmark);
    g_autoptr(GHashTable) values = ub_benchmark_values(search->suite, benchmark, NULL);
    benchmark->inputs = find_matches(search, "inputs", values, error);
    return benchmark->inputs && find_directory(search, benchmark, values, error);
}

static bool add_section(const Search *search, GPtrArray *benchmarks, GError **error) {
    g_autoptr(GHashTable) values = ub_placeholders_new();
    ub_placeholders_set_word(values, "suite", search->suite->folder);
    ub_placeholders_set_word(values, "name", search->section->name);
    g_auto(GStrv) common = find_matches(search, "common", values, error);
    g_auto(GStrv) sources = common ? find_sources(search, values, common, error) : NULL;
    g_auto(GStrv) names = sources ? find_names(search, error) : NULL;
    if (!names)
        return false;
    bool is_one_program = ub_suite_uses(search->suite, search->section, NULL, "sources");
    if (!names[0] && (!sources[0] || is_one_program))
        return add_benchmark(search, search->section->name, sources, common, benchmarks, error);
    for (char **name = names; *name; name++)
        if (!add_benchmark(search, *name, sources, common, benchmarks, error))
            return false;
    for (char **source = sources; !names[0] && *source; source++) {
        g_autofree char *name = stem_of(*source);
        if (!add_benchmark(search, name, (char *const[]){*source, NULL}, common, benchmarks, error))
            return false;
    }
    return true;
}

typedef char *LongerLabel(const UbSuite *suite, const UbBenchmark *benchmark);

static char *with_folder(G_GNUC_UNUSED const UbSuite *suite, const UbBenchmark *benchmark) {
    g_autofree char *folder = g_path_get_dirname(benchmark->sources[0]);
    g_autofree char *name = g_path_get_basename(folder);
    return g_strconcat(name, "/", benchmark->name, NULL);
}

static char *with_path(const UbSuite *suite, const UbBenchmark *benchmark) {
    return g_strdup(shortest_path(suite, benchmark->sources[0]));
}

static char *with_section(G_GNUC_UNUSED const UbSuite *suite, const UbBenchmark *benchmark) {
    return g_strconcat(benchmark->section->name, "/", benchmark->label, NULL);
}

/* Those from `first` on whose label another of them has too. */
static GPtrArray *find_namesakes(const GPtrArray *benchmarks, guint first) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) repeated = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *namesakes = g_ptr_array_new();
    for (guint i = first; i < benchmarks->len; i++) {
        const UbBenchmark *benchmark = benchmarks->pdata[i];
        if (!g_hash_table_add(seen, benchmark->label))
            g_hash_table_add(repeated, benchmark->label);
    }
    for (guint i = first; i < benchmarks->len; i++)
        if (g_hash_table_contains(repeated, ((UbBenchmark *)benchmarks->pdata[i])->label))
            g_ptr_array_add(namesakes, benchmarks->pdata[i]);
    return namesakes;
}

static void relabel_namesakes(const UbSuite *suite, const GPtrArray *benchmarks, guint first,
                              LongerLabel *longer) {
    g_autoptr(GPtrArray) namesakes = find_namesakes(benchmarks, first);
    for (guint i = 0; i < namesakes->len; i++) {
        UbBenchmark *benchmark = namesakes->pdata[i];
        g_autofree char *shorter = benchmark->label;
        benchmark->label = longer(suite, benchmark);
    }
}

static bool check_labels(const UbSuite *suite, const GPtrArray *benchmarks, GError **error) {
    g_autoptr(GPtrArray) namesakes = find_namesakes(benchmarks, 0);
    const UbBenchmark *benchmark = namesakes->len > 0 ? namesakes->pdata[0] : NULL;
    return !benchmark || ub_suite_fail(suite, benchmark->section->line, error,
                                       "two benchmarks are called '%s'", benchmark->name);
}

GPtrArray *ub_find_benchmarks(const UbSuite *suite, const UbFiles *files, guint most,
                              GError **error) {
    g_autoptr(GPtrArray) benchmarks = g_ptr_array_new_with_free_func(free_benchmark);
    for (guint i = 0; i < suite->benchmarks->len; i++) {
        const Search search = {suite, suite->benchmarks->pdata[i], files};
        guint first = benchmarks->len;
        if (!add_section(&search, benchmarks, error))
            return NULL;
        if (benchmarks->len > most) {
            ub_suite_fail(suite, search.section->line, error,
                          "the suite has more benchmarks than the limit of %u runs", most);
            return NULL;
        }
        if (!entry_of(&search, "names")) {
            relabel_namesakes(suite, benchmarks, first, with_folder);
            relabel_namesakes(suite, benchmarks, first, with_path);
        }
    }
    relabel_namesakes(suite, benchmarks, 0, with_section);
    return check_labels(suite, benchmarks, error) ? g_steal_pointer(&benchmarks) : NULL;
}
