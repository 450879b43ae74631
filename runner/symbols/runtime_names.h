/* The parallel run times, known by the names of their files and functions. */
#ifndef UBOUND_RUNTIME_NAMES_H
#define UBOUND_RUNTIME_NAMES_H

#include <stdbool.h>

typedef enum {
    UB_CODE_PROGRAM,
    UB_CODE_SYSTEM,  /* the C library and the loader, which serve whoever calls them */
    UB_CODE_THREADS, /* OpenMP, which calls the program back */
    UB_CODE_MESSAGES /* MPI, OpenSHMEM, coarrays and GASNet, with what lies below them */
} UbCodeKind;

typedef enum {
    UB_CALL_OWN, /* no run time's */
    UB_CALL_WAIT,
    UB_CALL_ACCESS, /* reads or writes shared data */
    UB_CALL_SETUP   /* starts or ends the run time */
} UbCallKind;

UbCodeKind ub_kind_of_file(const char *path);

/* For a run time that is linked into the program. Where programs use such names too, *witness is a
 * symbol that the same file must define; else NULL. */
UbCodeKind ub_kind_of_function(const char *name, const char **witness);

/* The name may be NULL. */
UbCallKind ub_kind_of_call(const char *name);

/* Whether it enters the kernel only to wait for another thread. */
bool ub_is_blocking_call(const char *name);

#endif
