/* Logs each sample, and starts the window or the change of anchors that is due. */
#ifndef UBOUND_SAMPLING_H
#define UBOUND_SAMPLING_H

#include "runner/run/live.h"

typedef struct {
    int signals;        /* that the thread got since its last sample */
    bool has_more_time; /* than its own since then, so that no counts go with it */
} UbSampleHistory;

typedef struct {
    UbCallKind kind;
    bool is_selected; /* by --under */
} UbSampleUse;

/* Lets the thread go on as soon as it can. Returns what the time was spent on. */
UbSampleUse ub_take_sample(UbLive *live, const UbEvent *event, UbSampleHistory history);

#endif
