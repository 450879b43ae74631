#include "runner/cli/file_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/report/terminal.h"

enum { MOST_RESULT_BYTES = 64 << 20, NEW_FILE_MODE = 0666 };

struct UbFileWatch {
    char *path;
    struct stat before; /* zeroed if there was no file */
    int openings;       /* an inotify descriptor, or -1 if the file held nothing to lose */
};

/* Spares reading a large file of another kind. */
static bool may_hold_result(const char *path) {
    FILE *file = fopen(path, "re");
    int first = file ? fgetc(file) : EOF;
    if (file)
        fclose(file);
    return first == '{' || first == '<';
}

/* Such a file is from an earlier run, another rank, or this run's own saving. */
static bool holds_result(const char *path, off_t size) {
    g_autofree char *text = NULL;
    size_t length = 0;
    if (size > MOST_RESULT_BYTES || !may_hold_result(path) ||
        !g_file_get_contents(path, &text, &length, NULL))
        return false;
    if (g_str_has_prefix(text, "<!DOCTYPE html>"))
        return strstr(text, "<p class='subject'><b>ubound</b>") &&
               g_str_has_suffix(text, "</html>\n");
    json_auto_t *json = json_loadb(text, length, 0, NULL);
    return json_object_get(json, "format") && json_object_get(json, "time") &&
           json_object_get(json, "loops");
}

UbFileWatch *ub_file_watch_new(const char *path, GError **error) {
    UbFileWatch *watch = g_new(UbFileWatch, 1);
    *watch = (UbFileWatch){g_strdup(path), .openings = -1};
    if (stat(path, &watch->before) != 0 || !S_ISREG(watch->before.st_mode) ||
        watch->before.st_size == 0 || holds_result(path, watch->before.st_size))
        return watch;
    watch->openings = inotify_init1(IN_CLOEXEC);
    if (watch->openings >= 0 && inotify_add_watch(watch->openings, path, IN_OPEN) >= 0)
        return watch;
    ub_fail(error, UB_ERROR_FAILED,
            "cannot tell whether %s is an input (inotify: %s); remove it, or choose another name",
            path, g_strerror(errno));
    ub_file_watch_free(watch);
    return NULL;
}

static bool is_unchanged(const struct stat *before, const struct stat *now) {
    return before->st_ino == now->st_ino && before->st_size == now->st_size &&
           before->st_mtim.tv_sec == now->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

static bool was_opened(const UbFileWatch *watch) {
    int queued_bytes = 0;
    return watch->openings >= 0 &&
           (ioctl(watch->openings, FIONREAD, &queued_bytes) != 0 || queued_bytes > 0);
}

static bool check_unused(const UbFileWatch *watch, GError **error) {
    struct stat now;
    if (stat(watch->path, &now) != 0 || !S_ISREG(now.st_mode))
        return true;
    bool is_written = !is_unchanged(&watch->before, &now);
    return (!is_written && !was_opened(watch)) || holds_result(watch->path, now.st_size) ||
           ub_fail(error, UB_ERROR_INPUT,
                   "the output would overwrite %s, which was %s meanwhile; it is kept, so choose "
                   "another name",
                   watch->path, is_written ? "written" : "read");
}

static bool is_special(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static bool is_written_by_another(const UbFileWatch *watch) {
    struct stat now;
    return stat(watch->path, &now) == 0 && !is_unchanged(&watch->before, &now);
}

/* out.json becomes out.XXXXXX.json, which a pattern for the ranks' files still matches. */
static bool take_new_name(UbFileWatch *watch, GError **error) {
    const char *dot = strrchr(watch->path, '.');
    dot = dot && !strchr(dot, '/') ? dot : strchr(watch->path, '\0');
    g_autofree char *own =
        g_strdup_printf("%.*s.XXXXXX%s", (int)(dot - watch->path), watch->path, dot);
    int file = g_mkstemp_full(own, O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    if (file < 0)
        return ub_fail(error, UB_ERROR_FAILED, "cannot write %s: %s", own, g_strerror(errno));
    close(file);
    g_autofree char *taken = ub_printable(watch->path), *instead = ub_printable(own);
    fprintf(stderr, "Another process has written %s, so this one writes %s.\n", taken, instead);
    g_free(watch->path);
    watch->path = g_steal_pointer(&own);
    return true;
}

/* Making a file exclusively works across hosts on any file system, which flock does not. */
bool ub_write_watched(UbFileWatch *watch, UbWriter *write_file, const char *bytes, size_t size,
                      GError **error) {
    if (is_special(watch->path))
        return write_file(watch->path, bytes, size, error);
    g_autofree char *lock = g_strconcat(watch->path, ".ubound-lock", NULL);
    int file = open(lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
    bool is_locked = file < 0 && errno == EEXIST;
    bool is_written =
        (is_locked || check_unused(watch, error)) &&
        (!(is_locked || is_written_by_another(watch)) || take_new_name(watch, error)) &&
        write_file(watch->path, bytes, size, error);
    if (is_written)
        stat(watch->path, &watch->before);
    if (file >= 0) {
        close(file);
        unlink(lock);
    }
    return is_written;
}

void ub_file_watch_free(UbFileWatch *watch) {
    if (!watch)
        return;
    if (watch->openings >= 0)
        close(watch->openings);
    g_free(watch->path);
    g_free(watch);
}
