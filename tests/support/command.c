#include "tests/support/command.h"

#include "ubound/backports.h"

const UbTestRun *ub_test_run_joined(UbTestFolder *folder, const char *const head[],
                                    const char *const tail[]) {
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    ub_strv_builder_addv(builder, (const char **)head);
    ub_strv_builder_addv(builder, (const char **)tail);
    g_auto(GStrv) words = ub_strv_builder_end(builder);
    return ub_test_run_ok(folder, (const char *const *)words);
}

void ub_assert_line(const char *text, const char *pattern) {
    g_autoptr(GRegex) wrapping = g_regex_new("\n {9}(?!assumed|kept)", 0, 0, NULL);
    g_autofree char *lines = g_regex_replace_literal(wrapping, text, -1, 0, " ", 0, NULL);
    if (!g_regex_match_simple(pattern, lines, G_REGEX_MULTILINE, 0))
        g_error("no line is like '%s' in:\n%s", pattern, text);
}
