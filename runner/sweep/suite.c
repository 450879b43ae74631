#include "runner/sweep/suite.h"

#include "runner/result/csv.h"
#include "runner/sweep/words.h"
#include "ubound/backports.h"

enum { MOST_ENTRIES = 200, MOST_SECTIONS = 2000 };

#define MEASURING_KEYS "why", "repeat", "function", "loop", "method", "delay", "duration"
const char *const ub_measuring_keys[] = {MEASURING_KEYS, NULL};
static const char *const keys[] = {
    "sources", "source-list", "exclude",       "common", "names",        "directory", "inputs",
    "prepare", "build",       "program",       "run",    "build-env",    "env",       "stdin",
    "expect",  "timeout",     "build-timeout", "try",    MEASURING_KEYS, NULL};
static const char *const built_in_placeholders[] = {"name", "source", "dir", "suite", NULL};

/* What other tools call them. */
static const struct {
    const char *guess, *key;
} synonyms[] = {{"compile", "build"},  {"command", "run"},  {"args", "run"},
                {"dir", "directory"},  {"input", "stdin"},  {"environment", "env"},
                {"setup", "prepare"},  {"check", "expect"}, {"verify", "expect"},
                {"pattern", "expect"}, {"files", "common"}, {"list", "source-list"},
                {"binary", "program"}};

bool ub_suite_blame(const UbSuite *suite, int line, GError **error) {
    g_prefix_error(error, "%s:%d: ", suite->path, line);
    return false;
}

bool ub_suite_fail(const UbSuite *suite, int line, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(UB_ERROR, UB_ERROR_INPUT, format, arguments));
    va_end(arguments);
    return ub_suite_blame(suite, line, error);
}

static void free_entry(void *record) {
    UbEntry *entry = record;
    g_free(entry->key);
    g_free(entry->value);
    g_free(entry);
}

static UbSection *new_section(const char *name) {
    UbSection *section = g_new(UbSection, 1);
    *section = (UbSection){g_strdup(name), 0, g_ptr_array_new_with_free_func(free_entry)};
    return section;
}

static void free_section(void *record) {
    UbSection *section = record;
    g_free(section->name);
    g_ptr_array_unref(section->entries);
    g_free(section);
}

void ub_suite_free(UbSuite *suite) {
    if (!suite)
        return;
    g_free(suite->path);
    g_free(suite->folder);
    g_free(suite->text);
    free_section(suite->defaults);
    free_section(suite->axes);
    g_ptr_array_unref(suite->benchmarks);
    g_free(suite);
}

static UbEntry *find_entry(const UbSection *section, const char *key) {
    for (guint i = 0; i < section->entries->len; i++) {
        UbEntry *entry = section->entries->pdata[i];
        if (g_str_equal(entry->key, key))
            return entry;
    }
    return NULL;
}

static bool is_empty(const UbEntry *entry) {
    return !*entry->value || (*entry->value == '#' && !g_str_equal(entry->key, "expect"));
}

const UbEntry *ub_suite_get(const UbSuite *suite, const UbSection *section, const char *key) {
    const UbEntry *entry = find_entry(section, key);
    if (!entry || entry->is_axis)
        entry = find_entry(suite->defaults, key);
    return entry && !is_empty(entry) ? entry : NULL;
}

GPtrArray *ub_suite_axes(const UbSuite *suite, const UbSection *section) {
    GPtrArray *axes = g_ptr_array_new();
    for (guint i = 0; i < suite->axes->entries->len; i++) {
        UbEntry *shared = suite->axes->entries->pdata[i], *own = find_entry(section, shared->key);
        if (!own || !is_empty(own))
            g_ptr_array_add(axes, own ? own : shared);
    }
    for (guint i = 0; i < section->entries->len; i++) {
        UbEntry *own = section->entries->pdata[i];
        if (own->is_axis && !find_entry(suite->axes, own->key))
            g_ptr_array_add(axes, own);
    }
    return axes;
}

bool ub_suite_uses(const UbSuite *suite, const UbSection *section, const char *key,
                   const char *placeholder) {
    const char *const only[] = {key, NULL};
    for (const char *const *each = key ? only : keys; *each; each++) {
        const UbEntry *entry = ub_suite_get(suite, section, *each);
        if (entry && ub_has_placeholder(entry->value, placeholder))
            return true;
    }
    return false;
}

static UbSection *benchmark_section(UbSuite *suite, const char *name) {
    for (guint i = 0; i < suite->benchmarks->len; i++)
        if (g_str_equal(((UbSection *)suite->benchmarks->pdata[i])->name, name))
            return suite->benchmarks->pdata[i];
    UbSection *section = new_section(name);
    g_ptr_array_add(suite->benchmarks, section);
    return section;
}

static UbSection *section_called(UbSuite *suite, const char *title, GError **error) {
    size_t length = strcspn(title, " \t");
    g_autofree char *kind = g_ascii_strdown(title, (gssize)length);
    g_autofree char *name = g_strstrip(g_strdup(title + length));
    if (g_str_equal(kind, "benchmark") && *name)
        return benchmark_section(suite, name);
    if (g_str_equal(kind, "suite") && !*name)
        return suite->defaults;
    if (g_str_equal(kind, "axes") && !*name)
        return suite->axes;
    ub_fail(error, UB_ERROR_INPUT,
            "unknown section [%s]; there are [suite], [axes] and [benchmark NAME]", title);
    return NULL;
}

static bool open_section(UbSuite *suite, char *text, int line, UbSection **section,
                         GError **error) {
    char *end = strchr(text, ']');
    if (!end || !strchr("#;", *g_strchug(end + 1)))
        return ub_fail(error, UB_ERROR_INPUT, "a section's title must end with ]");
    *end = '\0';
    if (!(*section = section_called(suite, g_strstrip(text + 1), error)))
        return false;
    if ((*section)->line > 0)
        return ub_fail(error, UB_ERROR_INPUT, "the section [%s] is on line %d already", text + 1,
                       (*section)->line);
    (*section)->line = line;
    return suite->benchmarks->len <= MOST_SECTIONS ||
           ub_fail(error, UB_ERROR_INPUT, "the limit is %d sections", MOST_SECTIONS);
}

static char *normal_key(const char *typed) {
    g_autofree char *key = g_ascii_strdown(typed, -1);
    g_autofree char *dashed = g_strdelimit(g_strdup(key), "_", '-');
    return g_strdup(g_strv_contains(keys, dashed) ? dashed : key);
}

static bool add_entry(UbSection *section, char *text, int line, GError **error) {
    char *equals = strchr(text, '=');
    if (equals)
        *equals = '\0';
    if (!equals || !ub_is_placeholder_name(g_strchomp(text)))
        return ub_fail(error, UB_ERROR_INPUT,
                       "expected KEY = VALUE or a [section]; to continue a line, end it with \\");
    if (!g_str_is_ascii(text))
        return ub_fail(error, UB_ERROR_INPUT,
                       "the name '%s' may have only ASCII letters, digits, _ and -", text);
    if (!section)
        return ub_fail(error, UB_ERROR_INPUT, "'%s' stands before any section, such as [suite]",
                       text);
    g_autofree char *key = normal_key(text);
    const UbEntry *earlier = find_entry(section, key);
    if (earlier)
        return ub_fail(error, UB_ERROR_INPUT, "'%s' is set on line %d already%s", key,
                       earlier->line,
                       g_str_equal(key, "build") || g_str_equal(key, "prepare")
                           ? "; join several steps with &&"
                           : "");
    UbEntry *entry = g_new(UbEntry, 1);
    *entry = (UbEntry){g_steal_pointer(&key), g_strstrip(g_strdup(equals + 1)), line, false};
    g_ptr_array_add(section->entries, entry);
    return section->entries->len <= MOST_ENTRIES ||
           ub_fail(error, UB_ERROR_INPUT, "the limit is %d keys in a section", MOST_ENTRIES);
}

static bool is_comment(const char *line) {
    return *line == '#' || *line == ';';
}

/* Joins the lines that end with a backslash, and moves *next past them. */
static char *take_line(char **lines, int *next) {
    GString *line = g_string_new(g_strstrip(lines[(*next)++]));
    while (!is_comment(line->str) && line->len > 0 && line->str[line->len - 1] == '\\') {
        line->str[line->len - 1] = ' ';
        if (lines[*next])
            g_string_append(line, g_strstrip(lines[(*next)++]));
    }
    return g_string_free(line, false);
}

static bool read_lines(UbSuite *suite, char **lines, GError **error) {
    UbSection *section = NULL;
    for (int next = 0; lines[next];) {
        int line = next + 1;
        g_autofree char *text = take_line(lines, &next);
        if (!*text || is_comment(text))
            continue;
        if (!(*text == '[' ? open_section(suite, text, line, &section, error)
                           : add_entry(section, text, line, error)))
            return ub_suite_blame(suite, line, error);
    }
    return suite->benchmarks->len > 0 ||
           ub_fail(error, UB_ERROR_INPUT, "%s: has no [benchmark NAME] section", suite->path);
}

static GStrv split_lines(const UbSuite *suite, const char *text, size_t size, GError **error) {
    static const char mark[] = "\xef\xbb\xbf";
    g_autoptr(GString) plain = g_string_sized_new(size);
    int line = 1;
    for (size_t i = 0; i < size; i++) {
        if (g_ascii_iscntrl(text[i]) && !g_ascii_isspace(text[i])) {
            ub_suite_fail(suite, line, error, "is not plain text; save the file as UTF-8");
            return NULL;
        }
        if (text[i] == '\r' && i + 1 < size && text[i + 1] == '\n')
            continue;
        g_string_append_c(plain, text[i] == '\r' ? '\n' : text[i]);
        line += text[i] == '\r' || text[i] == '\n';
    }
    /* No-break spaces come with text that is pasted from a web page. */
    ub_string_replace(plain, "\xc2\xa0", " ", 0);
    return g_strsplit(plain->str + (g_str_has_prefix(plain->str, mark) ? strlen(mark) : 0), "\n",
                      -1);
}

static bool take_axis(const UbSuite *suite, UbEntry *axis, GError **error) {
    const char *problem = NULL;
    if (ub_is_csv_column(axis->key))
        problem = "has the name of a column of results.csv";
    else if (g_strv_contains(built_in_placeholders, axis->key))
        problem = "has the name of a built-in placeholder";
    else if (g_strv_contains(keys, axis->key) && !g_strv_contains(ub_measuring_keys, axis->key) &&
             !g_str_equal(axis->key, "try"))
        problem = "has the name of a key, which belongs in [suite]";
    else if (is_empty(axis))
        problem = "has no values";
    axis->is_axis = true;
    return !problem ||
           ub_suite_fail(suite, axis->line, error, "the axis '%s' %s", axis->key, problem);
}

static const char *guess_key(const UbSuite *suite, const char *typed) {
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++)
        if (g_str_equal(typed, synonyms[i].guess))
            return synonyms[i].key;
    for (guint i = 0; i < suite->axes->entries->len; i++) {
        const UbEntry *axis = suite->axes->entries->pdata[i];
        if (ub_closest_name(typed, (const char *const[]){axis->key, NULL}))
            return axis->key;
    }
    return ub_closest_name(typed, keys);
}

static bool fail_unknown_key(const UbSuite *suite, const UbEntry *entry, GError **error) {
    const char *guess = guess_key(suite, entry->key);
    if (guess && !find_entry(suite->axes, entry->key))
        return ub_suite_fail(suite, entry->line, error, "unknown key '%s'; did you mean '%s'?",
                             entry->key, guess);
    return ub_suite_fail(suite, entry->line, error,
                         "unknown key '%s'; an axis belongs in [axes], or in a benchmark whose "
                         "commands use {%s}",
                         entry->key, entry->key);
}

/* In a benchmark, a key of no other meaning is an axis of its own if a command uses it. */
static bool check_keys(const UbSuite *suite, const UbSection *section, GError **error) {
    bool is_benchmark = section != suite->defaults;
    for (guint i = 0; i < section->entries->len; i++) {
        UbEntry *entry = section->entries->pdata[i];
        entry->is_axis = is_benchmark && find_entry(suite->axes, entry->key);
        /* Suites of format 1 may have an axis of that name. */
        bool is_own_try = is_benchmark && g_str_equal(entry->key, "try") &&
                          ub_suite_uses(suite, section, NULL, entry->key);
        if (entry->is_axis || (g_strv_contains(keys, entry->key) && !is_own_try))
            continue;
        if (!is_benchmark || g_strv_contains(built_in_placeholders, entry->key) ||
            !ub_suite_uses(suite, section, NULL, entry->key))
            return fail_unknown_key(suite, entry, error);
        if (!take_axis(suite, entry, error))
            return false;
    }
    return true;
}

static bool check_sections(const UbSuite *suite, GError **error) {
    bool is_valid = check_keys(suite, suite->defaults, error);
    for (guint i = 0; is_valid && i < suite->axes->entries->len; i++)
        is_valid = take_axis(suite, suite->axes->entries->pdata[i], error);
    for (guint i = 0; is_valid && i < suite->benchmarks->len; i++)
        is_valid = check_keys(suite, suite->benchmarks->pdata[i], error);
    return is_valid;
}

UbSuite *ub_suite_parse(const char *path, const char *folder, const char *text, size_t size,
                        GError **error) {
    g_autoptr(UbSuite) suite = g_new(UbSuite, 1);
    *suite = (UbSuite){g_strdup(path),        g_strdup(folder),
                       g_strndup(text, size), new_section("suite"),
                       new_section("axes"),   g_ptr_array_new_with_free_func(free_section)};
    g_auto(GStrv) lines = split_lines(suite, text, size, error);
    return lines && read_lines(suite, lines, error) && check_sections(suite, error)
               ? g_steal_pointer(&suite)
               : NULL;
}
