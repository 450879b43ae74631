/* What the test programs share. A helper that cannot do its job fails the test. */
#ifndef UBOUND_TEST_SUPPORT_H
#define UBOUND_TEST_SUPPORT_H

#include <errno.h>
#include <math.h>

#include "ubound/backports.h"

/* A list of words that ends with NULL. */
#define UB_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A temporary folder; freeing it removes all that it holds. */
typedef struct UbTestFolder UbTestFolder;
UbTestFolder *ub_test_folder_new(void);
void ub_test_folder_free(UbTestFolder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbTestFolder, ub_test_folder_free)

/* These return the file's absolute path or its text, which live as long as the folder. */
const char *ub_test_path(UbTestFolder *folder, const char *name);
const char *ub_test_write(UbTestFolder *folder, const char *name, const char *text);
const char *ub_test_write_bytes(UbTestFolder *folder, const char *name, const void *bytes,
                                size_t size);
const char *ub_test_read(UbTestFolder *folder, const char *name);
bool ub_test_exists(UbTestFolder *folder, const char *name);

/* Absolute paths, never freed: the built program, and a file under tests/fixtures. */
const char *ub_test_ubound(void);
const char *ub_test_fixture(const char *name);

typedef struct {
    int status; /* as a shell gives it: 128 + N after signal N */
    char *out, *err;
} UbTestRun;

/* Runs a command without a shell, with the folder as its working directory. The result lives as
 * long as the folder. */
const UbTestRun *ub_test_run(UbTestFolder *folder, const char *const argv[]);

/* The same, but any status other than 0 fails the test and shows what the command said. */
const UbTestRun *ub_test_run_ok(UbTestFolder *folder, const char *const argv[]);
#define UB_RUN_OK(folder, ...) ub_test_run_ok(folder, UB_WORDS(__VA_ARGS__))

/* The command failed with that status and one "ubound: " line that holds `cause`. */
void ub_test_assert_error(const UbTestRun *run, int status, const char *cause);

#define ub_assert_near(value, expected, distance)                                                  \
    g_assert_cmpfloat(fabs((double)(value) - (double)(expected)), <, distance)

/* For a call that returns a negative number and sets errno. */
#define ub_assert_succeeds(call) g_assert_cmpint((call) < 0 ? errno : 0, ==, 0)

/* Within that share of the expected value. */
#define ub_assert_close(value, expected, share)                                                    \
    ub_assert_near(value, expected, (share) * (expected))

#define ub_assert_contains(text, part) ub_test_check_text(G_STRLOC, text, part, true)
#define ub_assert_lacks(text, part) ub_test_check_text(G_STRLOC, text, part, false)
void ub_test_check_text(const char *place, const char *text, const char *part, bool expected);

void ub_test_skip(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* These mark the test as skipped and return false if the program is not on PATH, or if
 * /proc/cpuinfo does not list the flag. */
bool ub_test_needs_program(const char *program);
bool ub_test_needs_cpu(const char *flag);

/* The same question, without skipping. */
bool ub_test_cpu_has(const char *flag);

#endif
