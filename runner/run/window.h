/* A window, from the sample that starts it to its record in the log. Only the copying of pages
 * holds the thread; all else happens while the program runs on. */
#ifndef UBOUND_WINDOW_H
#define UBOUND_WINDOW_H

#include "runner/run/live.h"

struct UbOpenWindow {
    UbProcess *process;
    int sample; /* in the log */
    pid_t tid;
    int core;  /* for timing it */
    int pages; /* that it was allowed */
    UbThreadState state;
    UbStack stack; /* the program's own frames */
    UbSnapshot snapshot;
    bool is_analysed;
};

/* After a sample that has just been logged: gives its process a sandbox, or logs why it has none.
 */
bool ub_prepare_for_windows(UbLive *live, UbProcess *process, pid_t tid);

/* During a sample that has just been logged, in a process with a sandbox. Makes it the open window,
 * or logs why it cannot be. */
void ub_open_window(UbLive *live, UbProcess *process, const UbEvent *sample,
                    const UbThreadState *state, const UbStack *stack);

/* Works on the open window until about the deadline, and logs it if it is done. */
void ub_advance_window(UbLive *live, int64_t deadline);

/* Without a record. Accepts that there is none. */
void ub_drop_window(UbLive *live);

#endif
