#include "runner/result/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { JSON_DIGITS = 10, NEW_FILE_MODE = 0666 };

static bool is_same_file(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool names_stream(const char *path, FILE *stream) {
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(fileno(stream), &opened) == 0 &&
           is_same_file(&named, &opened);
}

/* Opening /dev/stdout anew would truncate the file that the shell appends to. */
static FILE *standard_stream(const char *path) {
    if (g_str_equal(path, "-") || names_stream(path, stdout))
        return stdout;
    return names_stream(path, stderr) ? stderr : NULL;
}

static bool is_replaced_by_rename(const char *path) {
    struct stat status;
    return lstat(path, &status) != 0 || S_ISREG(status.st_mode);
}

/* The errno that writing would meet, or 0. */
static int predict_failure(const char *path) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return EISDIR;
    if (access(path, W_OK) != 0 && (errno != ENOENT || !*path))
        return errno;
    g_autofree char *folder = g_path_get_dirname(path);
    return is_replaced_by_rename(path) && access(folder, W_OK | X_OK) != 0 ? errno : 0;
}

static bool names_descriptor(const char *path) {
    return g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/self/fd/");
}

bool ub_is_appended_to(const char *path) {
    static const char *const streams[] = {"-", "/dev/stdout", "/dev/stderr", NULL};
    return g_strv_contains(streams, path) || names_descriptor(path);
}

bool ub_check_writable(const char *path, GError **error) {
    int cause = standard_stream(path) ? 0 : predict_failure(path);
    return cause == 0 ||
           ub_fail(error, UB_ERROR_INPUT, "cannot write %s: %s", path, g_strerror(cause));
}

static bool write_stream(FILE *stream, const char *bytes, size_t size) {
    return fwrite(bytes, 1, size, stream) == size && fflush(stream) == 0;
}

static bool write_through(const char *path, const char *bytes, size_t size) {
    FILE *stream = fopen(path, names_descriptor(path) ? "ae" : "we");
    if (!stream)
        return false;
    bool written = write_stream(stream, bytes, size);
    return fclose(stream) == 0 && written;
}

bool ub_write_output(const char *path, const char *bytes, size_t size, GError **error) {
    FILE *stream = standard_stream(path);
    if (!stream && is_replaced_by_rename(path)) {
        if (g_file_set_contents(path, bytes, (gssize)size, error))
            return true;
        g_prefix_error(error, "cannot write %s: ", path);
        return false;
    }
    return (stream ? write_stream(stream, bytes, size) : write_through(path, bytes, size)) ||
           ub_fail(error, UB_ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
}

static bool write_and_close(int file, const char *bytes, size_t size) {
    /* Or else ext4 starts to write it out when it is renamed. */
    fallocate(file, 0, 0, (off_t)size);
    FILE *stream = fdopen(file, "w");
    bool written = stream && write_stream(stream, bytes, size);
    return (stream ? fclose(stream) : close(file)) == 0 && written;
}

bool ub_write_derived_output(const char *path, const char *bytes, size_t size, GError **error) {
    if (standard_stream(path) || !is_replaced_by_rename(path))
        return ub_write_output(path, bytes, size, error);
    g_autofree char *fresh = g_strconcat(path, ".XXXXXX", NULL);
    int file = g_mkstemp_full(fresh, O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    if (file >= 0 && write_and_close(file, bytes, size) && rename(fresh, path) == 0)
        return true;
    ub_fail(error, UB_ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
    if (file >= 0)
        unlink(fresh);
    return false;
}

static int append_text(const char *bytes, size_t size, void *text) {
    g_string_append_len(text, bytes, (gssize)size);
    return 0;
}

char *ub_json_to_text(const json_t *value) {
    g_autoptr(GString) text = g_string_new(NULL);
    size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(JSON_DIGITS);
    if (json_dump_callback(value, append_text, text, flags) != 0)
        return NULL;
    g_string_append_c(text, '\n');
    return g_string_free(g_steal_pointer(&text), false);
}

bool ub_write_json(const char *path, const json_t *value, GError **error) {
    g_autofree char *text = ub_json_to_text(value);
    return text ? ub_write_output(path, text, strlen(text), error)
                : ub_fail(error, UB_ERROR_FAILED, "cannot encode %s as JSON", path);
}

FILE *ub_report_stream(const char *output_path) {
    return output_path && standard_stream(output_path) == stdout ? stderr : stdout;
}

json_t *ub_json_text(const char *text) {
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

int ub_open_nameless_file(void) {
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "ubound-XXXXXX", NULL);
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    return file;
}
