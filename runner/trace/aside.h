/* Programs that would not work under a tracer, so that ubound has to step aside. */
#ifndef UBOUND_ASIDE_H
#define UBOUND_ASIDE_H

#include <sys/types.h>

typedef enum {
    UB_ASIDE_NONE,
    UB_ASIDE_SANITIZED,
    UB_ASIDE_TRACES,
    UB_ASIDE_PRIVILEGED,
    UB_ASIDE_FOREIGN,
    UB_ASIDE_UNREADABLE,
    UB_ASIDE_REFUSED
} UbAside;

/* For a process that is stopped in its exec, or not traced yet. */
UbAside ub_find_aside(pid_t pid);

/* Completes a sentence that starts with the program's name. */
const char *ub_explain_aside(UbAside aside);

/* A traced exec grants no privileges. This makes the process do it again when it is let go. */
void ub_repeat_exec(pid_t pid);

#endif
