/* Runs a program once, with changes or without, for its elapsed time and its output. */
#ifndef UBOUND_TIMED_RUN_H
#define UBOUND_TIMED_RUN_H

#include "runner/symbols/code_map.h"

typedef struct {
    UbCodePlace access; /* to the array */
    int distance;
} UbPrefetchOrder;

typedef struct {
    GStrv settings;     /* NAME=VALUE; may be NULL */
    GArray *prefetches; /* UbPrefetchOrder; may be NULL */
    bool advises_huge_pages;
} UbChanges;

void ub_changes_clear(UbChanges *changes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UbChanges, ub_changes_clear)

void ub_add_setting(UbChanges *changes, const char *format, ...) G_GNUC_PRINTF(2, 3);
void ub_add_prefetch(UbChanges *changes, UbPrefetchOrder order);
void ub_add_changes(UbChanges *sum, const UbChanges *more);

enum { UB_OUTPUT_STREAMS = 2 };

typedef struct {
    const char *const *command;
    UbCodeMap *map;
    off_t input_start;
    int outputs[UB_OUTPUT_STREAMS]; /* files, which hold the last run's */
    double timeout;                 /* 0 for none */
} UbTimedProgram;

typedef struct {
    double seconds, page_faults;
    int wait_status;
} UbTiming;

/* Fails with UB_ERROR_REFUSED if a change could not be made. */
bool ub_time_run(const UbTimedProgram *program, const UbChanges *changes, UbTiming *timing,
                 GError **error);

#endif
