#include "runner/sweep/recipe.h"

#include "runner/sweep/words.h"
#include "ubound/backports.h"

enum { DEFAULT_TIMEOUT = 3600, DEFAULT_BUILD_TIMEOUT = 1200 };
enum { MOST_SECONDS = 1000000, DECIMAL = 10 };

const char *const ub_build_variables[] = {"CC",     "CXX",     "FC",       "CFLAGS", "CXXFLAGS",
                                          "FFLAGS", "LDFLAGS", "CPPFLAGS", NULL};

typedef struct {
    const UbSuite *suite;
    const UbBenchmark *benchmark;
    const UbFiles *files;
    GHashTable *values;
    UbRecipe *recipe;
} Cook;

void ub_recipe_free(UbRecipe *recipe) {
    if (!recipe)
        return;
    g_ptr_array_unref(recipe->steps);
    g_strfreev(recipe->build_environment);
    g_free(recipe->program);
    g_strfreev(recipe->command);
    g_strfreev(recipe->environment);
    g_strfreev(recipe->options);
    g_free(recipe->input);
    g_free(recipe->pattern);
    g_free(recipe);
}

char *ub_place_word(const char *word, const char *folder) {
    GString *placed = g_string_new(word);
    ub_string_replace(placed, UB_PRIVATE_FOLDER, folder, 0);
    return g_string_free(placed, false);
}

GStrv ub_place_words(char *const words[], const char *folder) {
    GStrv placed = g_new0(char *, g_strv_length((char **)words) + 1);
    for (int i = 0; words[i]; i++)
        placed[i] = ub_place_word(words[i], folder);
    return placed;
}

GRegex *ub_compile_pattern(const char *pattern, GError **error) {
    g_autoptr(GError) cause = NULL;
    bool is_unicode =
        (strstr(pattern, "\\p") || strstr(pattern, "\\P")) && g_utf8_validate(pattern, -1, NULL);
    GRegex *regex = g_regex_new(
        pattern, (is_unicode ? 0 : G_REGEX_RAW) | G_REGEX_MULTILINE | G_REGEX_NEWLINE_ANYCRLF, 0,
        &cause);
    if (!regex)
        ub_fail(error, UB_ERROR_INPUT, "%s", cause->message);
    return regex;
}

const char *ub_folder_of_make(char *const words[]) {
    const char *slash = strrchr(words[0], '/'), *name = slash ? slash + 1 : words[0];
    if (!g_str_equal(name, "make") && !g_str_equal(name, "gmake"))
        return NULL;
    for (words++; *words; words++) {
        if (g_str_equal(*words, "-C") || g_str_equal(*words, "--directory"))
            return words[1];
        if (g_str_has_prefix(*words, "-C"))
            return *words + strlen("-C");
        if (g_str_has_prefix(*words, "--directory="))
            return *words + strlen("--directory=");
    }
    return ".";
}

static bool has_key(const Cook *cook, const char *key) {
    return ub_suite_get(cook->suite, cook->benchmark->section, key) != NULL;
}

/* Each of these gets the key's value, or else its default, which may be NULL. */
typedef bool Reader(const Cook *cook, const char *key, const char *text, GError **error);

static bool read_program(const Cook *cook, G_GNUC_UNUSED const char *key, const char *text,
                         GError **error) {
    g_autofree char *name = g_strdelimit(g_strdup(cook->benchmark->name), "/", '_');
    g_autofree char *path = text ? ub_expand_word(text, cook->values, error)
                                 : g_build_filename("ubound-bin", name, NULL);
    if (!path)
        return false;
    bool is_placed = g_path_is_absolute(path) || g_str_has_prefix(path, UB_PRIVATE_FOLDER);
    const char *relative = path + (g_str_has_prefix(path, "./") ? strlen("./") : 0);
    cook->recipe->program =
        is_placed ? g_strdup(path) : g_build_filename(UB_PRIVATE_FOLDER, relative, NULL);
    ub_placeholders_set_word(cook->values, "program", cook->recipe->program);
    return true;
}

static bool check_command(char **words, GError **error) {
    if (!words[0] || !*words[0])
        return ub_fail(error, UB_ERROR_INPUT, "a command is empty");
    if (g_str_equal(words[0], "cd"))
        return ub_fail(error, UB_ERROR_INPUT,
                       "'cd' needs a shell, and there is none; use 'make -C FOLDER' or "
                       "'env -C FOLDER COMMAND'");
    size_t length = strspn(words[0], G_CSET_A_2_Z G_CSET_DIGITS "_");
    return length == 0 || words[0][length] != '=' ||
           ub_fail(error, UB_ERROR_INPUT, "'%s' is no command; set it with env or build-env",
                   words[0]);
}

static const char *origin_of(const Cook *cook) {
    return cook->benchmark->directory ? cook->benchmark->directory : cook->suite->folder;
}

/* A program's path may have a blank too, but then looks like no list of arguments. */
static bool check_quotes(const Cook *cook, const char *text, char **words, GError **error) {
    if (words[1] || !ub_is_quoted(text) || !strchr(text, ' '))
        return true;
    g_autofree char *path = ub_absolute_path(words[0], origin_of(cook));
    return (strchr(text, '/') && !strstr(text, " -") && !strstr(text, " {")) ||
           cook->files->test(path, G_FILE_TEST_EXISTS) ||
           ub_fail(error, UB_ERROR_INPUT,
                   "the quotes make one word of the whole command; drop them");
}

static bool check_globs(const Cook *cook, const char *text, GError **error) {
    if (!strpbrk(text, "*?"))
        return true;
    g_autofree char *marked = ub_mark_wildcards(text, '\2');
    g_auto(GStrv) words = ub_expand_words(text, cook->values, false, NULL);
    g_auto(GStrv) marks = ub_expand_words(marked, cook->values, false, NULL);
    for (int i = 0; words && marks && words[i]; i++) {
        g_autofree char *pattern = ub_place_word(words[i], ".");
        g_auto(GStrv) found =
            strchr(marks[i], '\2') ? cook->files->find(origin_of(cook), pattern) : NULL;
        if (found && found[0])
            return ub_fail(error, UB_ERROR_INPUT,
                           "'%s' needs a shell, and there is none; put it in 'sources' and use "
                           "{sources}, or put it in quotes",
                           pattern);
    }
    return true;
}

static bool check_make_folder(const Cook *cook, char **words, GError **error) {
    const char *folder = ub_folder_of_make(words);
    return !folder || !g_path_is_absolute(folder) || !ub_path_below(cook->suite->folder, folder) ||
           ub_fail(error, UB_ERROR_INPUT,
                   "make would build in %s itself, not in a private copy; give a relative path, or "
                   "set 'directory'",
                   folder);
}

static bool add_commands(const Cook *cook, const char *text, GPtrArray *commands, GError **error) {
    g_auto(GStrv) parts = ub_split_parts(text, true, error);
    for (int i = 0; parts && parts[i]; i++) {
        GStrv words = ub_expand_words(parts[i], cook->values, false, error);
        g_ptr_array_add(commands, words);
        if (!words || !check_command(words, error) || !check_quotes(cook, parts[i], words, error) ||
            !check_globs(cook, parts[i], error) || !check_make_folder(cook, words, error))
            return false;
    }
    return parts != NULL;
}

static bool read_steps(const Cook *cook, const char *key, const char *text, GError **error) {
    if (!text && g_str_equal(key, "build") && cook->benchmark->directory)
        text = "make";
    return !text || add_commands(cook, text, cook->recipe->steps, error);
}

static bool read_command(const Cook *cook, G_GNUC_UNUSED const char *key, const char *text,
                         GError **error) {
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    if (!add_commands(cook, text, commands, error))
        return false;
    if (commands->len != 1)
        return ub_fail(error, UB_ERROR_INPUT, "'run' takes one command; others go in 'prepare'");
    cook->recipe->command = g_steal_pointer(&commands->pdata[0]);
    if (!ub_has_placeholder(text, "program"))
        g_clear_pointer(&cook->recipe->program, g_free);
    return true;
}

static bool check_program_is_made(const Cook *cook, GError **error) {
    const UbSection *section = cook->benchmark->section;
    const UbEntry *build = ub_suite_get(cook->suite, section, "build");
    const UbEntry *blamed = build ? build : ub_suite_get(cook->suite, section, "run");
    return !cook->recipe->program || has_key(cook, "program") ||
           ub_suite_uses(cook->suite, section, "build", "program") ||
           ub_suite_uses(cook->suite, section, "prepare", "program") ||
           ub_suite_uses(cook->suite, section, "build-env", "program") ||
           ub_suite_fail(
               cook->suite, blamed ? blamed->line : section->line, error,
               "nothing makes the {program} of '%s'; use it in 'build', or set 'program' to "
               "the file that the build makes",
               cook->benchmark->label);
}

static bool check_variable(const char *word, bool is_for_build, GError **error) {
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    if (!ub_is_placeholder_name(name) || !strchr(word, '='))
        return ub_fail(error, UB_ERROR_INPUT, "'%s' is not NAME=VALUE", word);
    return is_for_build || !g_strv_contains(ub_build_variables, name) ||
           ub_fail(error, UB_ERROR_INPUT, "only runs see 'env'; set %s with 'build-env'", name);
}

static bool read_environment(const Cook *cook, const char *key, const char *text, GError **error) {
    bool is_for_build = g_str_equal(key, "build-env");
    GStrv words = ub_expand_list(text, cook->values, error);
    *(is_for_build ? &cook->recipe->build_environment : &cook->recipe->environment) = words;
    for (int i = 0; words && words[i]; i++)
        if (!check_variable(words[i], is_for_build, error))
            return false;
    return words != NULL;
}

static bool read_input(const Cook *cook, G_GNUC_UNUSED const char *key, const char *text,
                       GError **error) {
    g_autofree char *path = text ? ub_expand_word(text, cook->values, error) : NULL;
    if (!path)
        return !text;
    if (g_str_has_prefix(path, UB_PRIVATE_FOLDER)) {
        cook->recipe->input = g_steal_pointer(&path);
        return true;
    }
    const char *input = cook->recipe->input = ub_absolute_path(path, cook->suite->folder);
    return (cook->files->test(input, G_FILE_TEST_EXISTS) &&
            !cook->files->test(input, G_FILE_TEST_IS_DIR)) ||
           ub_fail(error, UB_ERROR_INPUT,
                   "there is no file %s; for one in the build's folder, start with {build}/",
                   input);
}

static bool read_pattern(const Cook *cook, G_GNUC_UNUSED const char *key, const char *text,
                         GError **error) {
    if (!text)
        return true;
    const char *pattern = cook->recipe->pattern = ub_expand_pattern(text, cook->values, error);
    g_autoptr(GRegex) regex = pattern ? ub_compile_pattern(pattern, error) : NULL;
    return regex != NULL;
}

static bool parse_seconds(const char *text, double *seconds) {
    char *end = NULL;
    *seconds = g_ascii_strtod(text, &end);
    return end != text && !*end && *seconds >= 0 && *seconds <= MOST_SECONDS;
}

static bool read_timeout(const Cook *cook, const char *key, const char *text, GError **error) {
    double *seconds =
        g_str_equal(key, "timeout") ? &cook->recipe->timeout : &cook->recipe->build_timeout;
    g_autofree char *word = text ? ub_expand_word(text, cook->values, error) : NULL;
    if (!word)
        return !text;
    return (parse_seconds(word, seconds) && *seconds > 0) ||
           ub_fail(error, UB_ERROR_INPUT, "'%s' takes seconds, above 0 and up to %d, not '%s'", key,
                   MOST_SECONDS, word);
}

/* NULL if the word suits the option; else what would. */
static const char *mismatch_of_option(const char *key, const char *word) {
    double seconds = 0;
    if (g_str_equal(key, "why") || g_str_equal(key, "try"))
        return g_regex_match_simple("^(yes|no|true|false|on|off|1|0)$", word, G_REGEX_RAW, 0)
                   ? NULL
                   : "yes or no";
    if (g_str_equal(key, "method"))
        return g_regex_match_simple("^(twin|scout|both)$", word, G_REGEX_RAW, 0)
                   ? NULL
                   : "twin, scout or both";
    if (g_str_equal(key, "loop"))
        return g_regex_match_simple(".:[0-9]+$", word, G_REGEX_RAW, 0)
                   ? NULL
                   : "FUNCTION:NUMBER or FILE:LINE";
    if (g_str_equal(key, "repeat"))
        return g_ascii_string_to_signed(word, DECIMAL, 1, G_MAXINT, NULL, NULL) && *word != '0'
                   ? NULL
                   : "a whole number from 1";
    return g_str_equal(key, "function") || parse_seconds(word, &seconds) ? NULL : "seconds";
}

static bool add_option(UbRecipe *recipe, const char *key, const char *word, GError **error) {
    const char *wanted = mismatch_of_option(key, word);
    if (wanted)
        return ub_fail(error, UB_ERROR_INPUT, "'%s' takes %s, not '%s'", key, wanted, word);
    bool is_switch = g_str_equal(key, "why") || g_str_equal(key, "try");
    if (is_switch && g_strv_contains((const char *const[]){"no", "false", "off", "0", NULL}, word))
        return true;
    if (g_str_equal(key, "try"))
        return recipe->tries = true;
    guint count = g_strv_length(recipe->options);
    recipe->options = g_renew(char *, recipe->options, count + 2);
    recipe->options[count] = g_strconcat("--", key, is_switch ? NULL : "=", word, NULL);
    recipe->options[count + 1] = NULL;
    return true;
}

static bool read_option(const Cook *cook, const char *key, const char *text, GError **error) {
    if (!text)
        return true;
    if (!g_str_equal(key, "function") && !g_str_equal(key, "loop")) {
        g_autofree char *word = ub_expand_word(text, cook->values, error);
        g_autofree char *lower = word ? g_ascii_strdown(word, -1) : NULL;
        return lower && add_option(cook->recipe, key, lower, error);
    }
    g_auto(GStrv) names = ub_expand_list(text, cook->values, error);
    for (int i = 0; names && names[i]; i++)
        if (!add_option(cook->recipe, key, names[i], error))
            return false;
    return names != NULL;
}

static const struct {
    const char *key, *fallback;
    Reader *read;
} readers[] = {
    /* First, since the others may use {program}. */
    {"program", NULL, read_program},
    {"prepare", NULL, read_steps},
    {"build", NULL, read_steps},
    {"build-env", "", read_environment},
    {"build-timeout", NULL, read_timeout},
    {"run", "{program}", read_command},
    {"env", "", read_environment},
    {"stdin", NULL, read_input},
    {"expect", NULL, read_pattern},
    {"timeout", NULL, read_timeout},
    {"try", NULL, read_option},
};

static bool read_key(const Cook *cook, const char *key, const char *fallback, Reader *read,
                     GError **error) {
    const UbSection *section = cook->benchmark->section;
    const UbEntry *entry = ub_suite_get(cook->suite, section, key);
    return read(cook, key, entry ? entry->value : fallback, error) ||
           ub_suite_blame(cook->suite, entry ? entry->line : section->line, error);
}

UbRecipe *ub_recipe_new(const UbSuite *suite, const UbBenchmark *benchmark, const UbFiles *files,
                        GHashTable *values, GError **error) {
    g_autoptr(UbRecipe) recipe = g_new(UbRecipe, 1);
    *recipe = (UbRecipe){.steps = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                         .build_timeout = DEFAULT_BUILD_TIMEOUT,
                         .options = g_new0(char *, 1),
                         .timeout = DEFAULT_TIMEOUT};
    const Cook cook = {suite, benchmark, files, values, recipe};
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (!read_key(&cook, readers[i].key, readers[i].fallback, readers[i].read, error))
            return NULL;
    for (int i = 0; ub_measuring_keys[i]; i++)
        if (!read_key(&cook, ub_measuring_keys[i], NULL, read_option, error))
            return NULL;
    return check_program_is_made(&cook, error) ? g_steal_pointer(&recipe) : NULL;
}
