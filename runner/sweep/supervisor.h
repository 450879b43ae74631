/* A supervisor is a process that exists for one job. It adopts all that the job's commands leave
 * behind, so that it can end them, even those that made a session of their own. */
#ifndef UBOUND_SWEEP_SUPERVISOR_H
#define UBOUND_SWEEP_SUPERVISOR_H

#include <signal.h>

#include "ubound/error.h"

typedef struct {
    char **words;
    const char *folder; /* NULL for the current one */
    char **environment;
    int input, output, errors;
    gint64 deadline;  /* on GLib's monotonic clock */
    off_t most_bytes; /* in the file of either stream; 0 for no limit */
} UbSupervisedCommand;

typedef struct {
    int wait_status;
    bool timed_out, flooded;
} UbCommandEnding;

/* Blocks SIGCHLD and returns it in a set, with those of SIGINT, SIGTERM and SIGHUP that are not
 * ignored, which it blocks too. */
sigset_t ub_block_stop_signals(void);

/* As fork. The child gets SIGTERM when its parent dies, and none of the terminal's signals. */
pid_t ub_fork_supervisor(void);

/* Makes the caller a supervisor, and runs a command. Nothing that it started is alive afterwards.
 * Fails if it cannot start. On SIGTERM, the caller ends the command and exits. */
bool ub_supervise_command(const UbSupervisedCommand *command, UbCommandEnding *ending,
                          GError **error);

#endif
