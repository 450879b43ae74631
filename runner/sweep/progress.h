/* Progress on standard error: a bar on a terminal, and else a line for each task. */
#ifndef UBOUND_SWEEP_PROGRESS_H
#define UBOUND_SWEEP_PROGRESS_H

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *activity; /* such as "building" */
    guint done, total;
    gint64 start, latest; /* of the first task, and the end of the latest */
    bool has_bar;
} UbProgress;

UbProgress ub_progress_start(const char *activity, guint total);

/* Redraws the bar, with the title of a task that is running. */
void ub_progress_show(const UbProgress *progress, const char *title);

/* Counts a task. A failure stays on a terminal's screen. */
void ub_progress_count(UbProgress *progress, const char *title, const char *outcome, bool failed);

void ub_progress_clear(const UbProgress *progress);

#endif
