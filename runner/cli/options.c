#include "runner/cli/cli.h"

enum { MOST_SECONDS = 1000000 };

static int find_separator(int argc, char **argv) {
    int index = 1;
    while (index < argc && !g_str_equal(argv[index], "--"))
        index++;
    return index;
}

static bool fail_usage(const char *command, const char *problem, GError **error) {
    return ub_fail(error, UB_ERROR_INPUT, "%s; see 'ubound %s --help'", problem, command);
}

static bool check_count(const UbUsage *usage, const char *command, const UbOperands *operands,
                        GError **error) {
    g_autofree char *problem = NULL;
    if (operands->count < usage->required)
        problem = g_strdup_printf("%s needs %s", command, usage->operands);
    else if (operands->count > usage->required && !usage->takes_more)
        problem = g_strdup_printf("unexpected argument '%s'", operands->items[usage->required]);
    return !problem || fail_usage(command, problem, error);
}

bool ub_parse_options(const UbUsage *usage, int argc, char **argv, UbOperands *operands,
                      GError **error) {
    const char *command = argv[0];
    g_autofree char *program = g_strconcat("ubound ", command, NULL);
    g_set_prgname(program);

    g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
    g_option_context_set_summary(context, usage->summary);
    g_option_context_set_description(context, usage->details);
    g_option_context_add_main_entries(context, usage->options, NULL);

    /* GLib keeps or drops "--" depending on what follows, so it sees only what comes before. */
    int separator = find_separator(argc, argv);
    int kept = separator;
    g_autoptr(GError) problem = NULL;
    if (!g_option_context_parse(context, &kept, &argv, &problem))
        return fail_usage(command, problem->message, error);

    operands->before_separator = kept - 1;
    for (int index = separator + 1; index < argc; index++)
        argv[kept++] = argv[index];
    argv[kept] = NULL;
    operands->items = argv + 1;
    operands->count = kept - 1;
    return check_count(usage, command, operands, error);
}

static bool takes_next_word(const GOptionEntry *entries, const char *word) {
    for (; entries->long_name && g_str_has_prefix(word, "--"); entries++)
        if (g_str_equal(word + strlen("--"), entries->long_name))
            return entries->arg != G_OPTION_ARG_NONE;
    return false;
}

GPtrArray *ub_separate_program(int argc, char **argv, const GOptionEntry *entries,
                               bool (*is_operand)(const char *word)) {
    int first = 1;
    while (first < argc && argv[first][0] == '-' && !g_str_equal(argv[first], "--"))
        first += 1 + takes_next_word(entries, argv[first]);
    GPtrArray *words = g_ptr_array_new();
    for (int i = 0; i < argc; i++) {
        if (i == first && !g_str_equal(argv[i], "--") && !(is_operand && is_operand(argv[i])))
            g_ptr_array_add(words, "--");
        g_ptr_array_add(words, argv[i]);
    }
    g_ptr_array_add(words, NULL);
    return words;
}

bool ub_check_seconds(const char *option, double seconds, GError **error) {
    return (seconds >= 0 && seconds <= MOST_SECONDS) ||
           ub_fail(error, UB_ERROR_INPUT, "%s takes 0 to %d seconds, not %g", option, MOST_SECONDS,
                   seconds);
}

GOptionEntry ub_source_map_option(GStrv *pairs) {
    return (GOptionEntry){"source-map",
                          0,
                          0,
                          G_OPTION_ARG_FILENAME_ARRAY,
                          pairs,
                          "Look in NEW for what was compiled in OLD; may be repeated",
                          "OLD=NEW"};
}

bool ub_check_source_map(char *const *pairs, GError **error) {
    for (; pairs && *pairs; pairs++) {
        const char *equals = strchr(*pairs, '=');
        if (!equals || equals == *pairs)
            return ub_fail(error, UB_ERROR_INPUT, "--source-map takes OLD=NEW, not '%s'", *pairs);
        if (!g_file_test(equals + 1, G_FILE_TEST_IS_DIR))
            return ub_fail(error, UB_ERROR_INPUT, "--source-map: '%s' is no folder", equals + 1);
    }
    return true;
}
