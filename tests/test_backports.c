#include <signal.h>

#include "tests/support/support.h"

static void assert_absolute(const char *path, const char *folder, const char *expected) {
    g_autofree char *found = ub_absolute_path(path, folder);
    g_assert_cmpstr(found, ==, expected);
}

static void test_absolute_path(void) {
    assert_absolute("a/./b//../c/", "/x", "/x/a/c");
    assert_absolute("../../..", "/x", "/");
    assert_absolute("/a/..b", "/x", "/a/..b");
    g_autofree char *here = g_get_current_dir();
    assert_absolute("", NULL, here);
}

static void test_replace(void) {
    g_autoptr(GString) text = g_string_new("\"a\"\"");
    g_assert_cmpuint(ub_string_replace(text, "\"", "\"\"", 0), ==, 3);
    g_assert_cmpuint(ub_string_replace(text, "\"\"", "", 1), ==, 1);
    g_assert_cmpstr(text->str, ==, "a\"\"\"\"");
    g_assert_cmpuint(ub_string_replace(g_string_truncate(text, 0), "a", "b", 0), ==, 0);
}

static void test_signal_names(void) {
    g_assert_cmpstr(ub_signal_name(SIGSEGV), ==, "SEGV");
    g_assert_cmpstr(ub_signal_name(SIGSYS), ==, "SYS");
    g_assert_null(ub_signal_name(SIGRTMIN));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/backports/absolute-path", test_absolute_path);
    g_test_add_func("/backports/replace", test_replace);
    g_test_add_func("/backports/signal-names", test_signal_names);
    return g_test_run();
}
