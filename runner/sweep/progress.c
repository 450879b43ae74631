#include "runner/sweep/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "runner/report/terminal.h"

enum { BAR_COLUMNS = 20, MINUTE = 60, HOUR = 3600, SHORTEST_TITLE = 10 };

UbProgress ub_progress_start(const char *activity, guint total) {
    gint64 now = g_get_monotonic_time();
    return (UbProgress){activity, .total = total, .start = now, .latest = now,
                        .has_bar = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb")};
}

/* From the mean time of the tasks so far. */
static char *describe_time_left(const UbProgress *progress) {
    if (progress->done == 0 || progress->done == progress->total)
        return g_strdup("");
    gint64 mean = (progress->latest - progress->start) / progress->done;
    gint64 running = MIN(g_get_monotonic_time() - progress->latest, mean);
    gint64 seconds = (mean * (progress->total - progress->done) - running) / G_USEC_PER_SEC + 1;
    if (seconds >= HOUR)
        return g_strdup_printf(", %ld h %ld min left", seconds / HOUR, seconds % HOUR / MINUTE);
    if (seconds >= MINUTE)
        return g_strdup_printf(", %ld min %ld s left", seconds / MINUTE, seconds % MINUTE);
    return g_strdup_printf(", %ld s left", seconds);
}

void ub_progress_show(const UbProgress *progress, const char *title) {
    if (!progress->has_bar)
        return;
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    int columns = (window.ws_col ? window.ws_col : UB_TERMINAL_COLUMNS) - 1;
    g_autofree char *bar = g_strnfill(progress->done * BAR_COLUMNS / progress->total, '#');
    g_autofree char *left = describe_time_left(progress);
    g_autofree char *head = g_strdup_printf("%s [%-*s] %u/%u%s  ", progress->activity, BAR_COLUMNS,
                                            bar, progress->done, progress->total, left);
    int room = columns - (int)strlen(head);
    g_autofree char *tail = room >= SHORTEST_TITLE ? ub_fit_text(title, room) : g_strdup("");
    fprintf(stderr, "\r%.*s%s\033[K", columns, head, tail);
}

void ub_progress_clear(const UbProgress *progress) {
    if (progress->has_bar)
        fputs("\r\033[K", stderr);
}

void ub_progress_count(UbProgress *progress, const char *title, const char *outcome, bool failed) {
    progress->done++;
    progress->latest = g_get_monotonic_time();
    if (progress->has_bar && !failed)
        return;
    g_autofree char *left = describe_time_left(progress);
    g_autofree char *text = g_strconcat(title, ": ", outcome, NULL);
    g_autofree char *printable = ub_printable(text);
    ub_progress_clear(progress);
    fprintf(stderr, "[%s %u/%u%s] %s\n", progress->activity, progress->done, progress->total, left,
            printable);
}
