/* Starting a program so that it is traced from its first instruction. */
#ifndef UBOUND_SPAWN_H
#define UBOUND_SPAWN_H

#include <signal.h>
#include <sys/types.h>

#include "ubound/error.h"

typedef struct {
    const char *const *argv; /* argv[0] is looked up on PATH if it has no slash */
    const char *input;       /* a file for standard input; NULL to inherit it */
    bool discards_output;    /* standard output and standard error */
    const int *outputs;      /* or descriptors for those two; may be NULL */
    char **environment;      /* NULL to inherit it */
    bool is_pinned;
    int core;
} UbProgram;

/* The signal state that tracing changes, and that the program must not inherit. */
typedef struct {
    sigset_t mask;
    struct sigaction child_action;
} UbSignalState;

/* Blocks the signals, which include SIGCHLD, so that they can be waited for. */
UbSignalState ub_signals_take(const sigset_t *signals);
void ub_signals_restore(const UbSignalState *state);

typedef struct {
    pid_t pid;
    int channel; /* the caller closes it */
} UbChild;

/* Forks a child, seizes it with the ptrace options, and lets it go on towards exec. */
bool ub_child_start(const UbProgram *program, const UbSignalState *signals, int ptrace_options,
                    UbChild *child, GError **error);

/* Sets the error for a child that ended before exec. Returns the errno of exec, or else 0. */
int ub_child_explain_exit(const UbChild *child, const UbProgram *program, GError **error);

typedef struct {
    int yama_scope; /* 0 where there is no Yama */
    pid_t tracer;   /* of the child; 0 for none */
    bool has_seccomp_filter;
    bool attaches; /* to a process that ubound has not started */
} UbPtraceLimits;

/* What forbids ptrace, and how to allow it. The caller frees it. */
char *ub_explain_ptrace_refusal(const UbPtraceLimits *limits);

#endif
