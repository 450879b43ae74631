#include "tests/support/support.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>

enum { OPEN_FOLDERS = 16, SIGNAL_STATUS_BASE = 128 };

struct UbTestFolder {
    char *path;
    GPtrArray *lent;
};

UbTestFolder *ub_test_folder_new(void) {
    g_autoptr(GError) error = NULL;
    UbTestFolder *folder = g_new(UbTestFolder, 1);
    folder->path = g_dir_make_tmp("ubound-test-XXXXXX", &error);
    g_assert_no_error(error);
    folder->lent = g_ptr_array_new_with_free_func(g_free);
    return folder;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *walk) {
    return remove(path);
}

void ub_test_folder_free(UbTestFolder *folder) {
    ub_assert_succeeds(nftw(folder->path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS));
    g_ptr_array_unref(folder->lent);
    g_free(folder->path);
    g_free(folder);
}

static void *lend(UbTestFolder *folder, void *memory) {
    g_ptr_array_add(folder->lent, memory);
    return memory;
}

const char *ub_test_path(UbTestFolder *folder, const char *name) {
    return lend(folder, ub_absolute_path(name, folder->path));
}

const char *ub_test_write_bytes(UbTestFolder *folder, const char *name, const void *bytes,
                                size_t size) {
    g_autoptr(GError) error = NULL;
    const char *path = ub_test_path(folder, name);
    g_file_set_contents(path, bytes, (gssize)size, &error);
    g_assert_no_error(error);
    return path;
}

const char *ub_test_write(UbTestFolder *folder, const char *name, const char *text) {
    return ub_test_write_bytes(folder, name, text, strlen(text));
}

const char *ub_test_read(UbTestFolder *folder, const char *name) {
    g_autoptr(GError) error = NULL;
    char *text = NULL;
    g_file_get_contents(ub_test_path(folder, name), &text, NULL, &error);
    g_assert_no_error(error);
    return lend(folder, text);
}

bool ub_test_exists(UbTestFolder *folder, const char *name) {
    return g_file_test(ub_test_path(folder, name), G_FILE_TEST_EXISTS);
}

const char *ub_test_ubound(void) {
    return UB_TEST_PROGRAM;
}

const char *ub_test_fixture(const char *name) {
    g_autofree char *path = g_build_filename(UB_TEST_FIXTURES, name, NULL);
    return g_intern_string(path);
}

const UbTestRun *ub_test_run(UbTestFolder *folder, const char *const argv[]) {
    g_autoptr(GError) error = NULL;
    UbTestRun *run = lend(folder, g_new0(UbTestRun, 1));
    int status = 0;
    g_spawn_sync(folder->path, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &run->out,
                 &run->err, &status, &error);
    g_assert_no_error(error);
    lend(folder, run->out);
    lend(folder, run->err);
    run->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
    return run;
}

const UbTestRun *ub_test_run_ok(UbTestFolder *folder, const char *const argv[]) {
    const UbTestRun *run = ub_test_run(folder, argv);
    if (run->status != 0)
        g_error("'%s' in %s ended with status %d:\n%s%s", g_strjoinv(" ", (char **)argv),
                folder->path, run->status, run->out, run->err);
    return run;
}

void ub_test_assert_error(const UbTestRun *run, int status, const char *cause) {
    ub_assert_contains(run->err, cause);
    g_assert_true(g_str_has_prefix(run->err, "ubound: "));
    g_assert_cmpstr(strchr(run->err, '\n'), ==, "\n");
    g_assert_cmpint(run->status, ==, status);
}

void ub_test_check_text(const char *place, const char *text, const char *part, bool expected) {
    if (!text || (strstr(text, part) != NULL) != expected)
        g_error("%s: expected %s'%s' in:\n%s", place, expected ? "" : "no ", part,
                text ? text : "(null)");
}

void ub_test_skip(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_test_skip(reason);
}

bool ub_test_needs_program(const char *program) {
    g_autofree char *path = g_find_program_in_path(program);
    if (!path)
        ub_test_skip("%s is not installed", program);
    return path != NULL;
}

bool ub_test_cpu_has(const char *flag) {
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/cpuinfo", &text, NULL, &error);
    g_assert_no_error(error);
    g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
    return g_strv_contains((const char *const *)words, flag);
}

bool ub_test_needs_cpu(const char *flag) {
    bool present = ub_test_cpu_has(flag);
    if (!present)
        ub_test_skip("the processor lacks %s", flag);
    return present;
}
