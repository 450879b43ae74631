/* Measures an unmodified program while it runs. */
#ifndef UBOUND_SESSION_H
#define UBOUND_SESSION_H

#include "runner/account/price.h"
#include "runner/trace/spawn.h"
#include "ubound/result.h"
#include "ubound/selection.h"

typedef struct {
    UbProgram program;
    bool repeats_for_verdicts; /* later runs have no output, and a larger budget */
    pid_t pid;                 /* of a running process, which is measured instead; or 0 */
    UbSelection selection;
    char **under;                  /* only time under these functions counts; may be NULL */
    const char *const *source_map; /* see UbSurroundings */
    double overhead;               /* the share of its time by which the program may be slowed */
    double delay, duration; /* seconds from the start of each run; a duration of 0 has no end */
    UbMethodChoice method;
    const UbMachine *machine; /* asks for each loop's diagnosis; or NULL */
    /* Called when the program has been started for that run, from 1; may be NULL. */
    void (*note_start)(int run, const void *context);
    /* Called a few times a second; may be NULL. */
    void (*show_progress)(double elapsed_seconds, int measured_loops);
    /* Called at growing intervals with the result so far, not yet judged; may be NULL. */
    void (*save_progress)(UbResult *result, const void *context);
    const void *context;
} UbSessionSetup;

typedef struct UbSession UbSession;

/* The setup must outlive the session. */
UbSession *ub_session_new(const UbSessionSetup *setup);

/* A program whose exit has not been awaited goes on. */
void ub_session_free(UbSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbSession, ub_session_free)

typedef struct {
    int signal;     /* SIGINT, SIGTERM or SIGHUP, if ubound got one; else 0 */
    int exec_errno; /* why the program could not be executed; else 0 */
    bool has_stepped_aside;
    bool is_discarded; /* a repeat that ubound had added; the runs that were asked for ended well */
} UbRunEnding;

/* Runs the program once more, and adds what it sees to the earlier runs'. Returns when the program
 * ends, or when ubound gets one of those signals. The program then gets that signal too, once, and
 * goes on with its own code and untraced; see ub_session_await_exit. Fails before the program has
 * begun if it cannot have what the setup selects. */
bool ub_session_run(UbSession *session, UbRunEnding *ending, GError **error);

/* The wait status of the last run's program, once it has ended. */
int ub_session_await_exit(UbSession *session);

/* The same, and frees its tracer, so that another can be made. */
int ub_session_end_run(UbSession *session);

/* double: the CPU seconds of each run. Borrowed. */
const GArray *ub_session_run_seconds(const UbSession *session);

/* All runs so far, not yet judged. The caller owns it. */
UbResult *ub_session_result(UbSession *session);

#endif
