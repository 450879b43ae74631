/* A suite file, up to the text of its dry run, in a file system that is made up. */
#include "runner/sweep/dry_run.h"
#include "tests/fuzz/fuzzer.h"
#include "ubound/backports.h"

enum { MOST_RUNS = 50 };

static GStrv find(const char *folder, const char *pattern) {
    const char *const matches[] = {"/suite/a/one.c", "/suite/b/one.c", "/suite/b/two.c", NULL};
    if (strchr(pattern, '*'))
        return g_strdupv((char **)matches);
    GStrv found = g_new0(char *, 2);
    found[0] = strchr(pattern, '?') ? NULL : ub_absolute_path(pattern, folder);
    return found;
}

static gboolean test(const char *path, GFileTest question) {
    return question == G_FILE_TEST_IS_DIR ? !strchr(path, '.') : !strchr(path, '?');
}

static GString *read_list(const char *path, G_GNUC_UNUSED GError **error) {
    return g_string_append(g_string_new("# a list\r\n./b/two.c\n\n"), path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const UbFiles files = {find, test, read_list};
    g_autoptr(GError) error = NULL;
    g_autoptr(UbSuite) suite = ub_suite_parse("s.ini", "/suite", (const char *)data, size, &error);
    g_autoptr(UbPlan) plan = suite ? ub_plan_new(suite, &files, MOST_RUNS, &error) : NULL;
    g_assert_true(!plan != !error);
    if (!plan) {
        g_assert_true(g_str_has_prefix(error->message, "s.ini:"));
        return 0;
    }
    g_assert_true(plan->runs->len > 0 && plan->runs->len <= MOST_RUNS);
    g_autofree char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    ub_print_dry_run(plan, plan->builds, plan->runs, stream);
    fclose(stream);
    g_assert_true(g_utf8_validate(text, (gssize)length, NULL));
    return 0;
}
