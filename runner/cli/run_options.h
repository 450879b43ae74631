/* The command line of `ubound run`. */
#ifndef UBOUND_RUN_OPTIONS_H
#define UBOUND_RUN_OPTIONS_H

#include "runner/cli/result_files.h"
#include "runner/run/session.h"
#include "runner/trace/rank.h"

#define UB_DEFAULT_CFLAGS "-O2"

typedef struct {
    UbResultFiles files;
    UbRank rank;     /* of ubound itself */
    char *json_glob; /* where --json had %r: matches the files of all ranks; else NULL */
    GStrv source_map;
    char *cflags;
    UbSelection selection;
    GStrv under;
    double delay, duration;
    double overhead; /* in percent */
    int pid;         /* 0 unless a running process is measured */
    int repeat;
    double repeat_seconds;
    gboolean why;
    UbMethodChoice method;
    GStrv sources; /* NULL where the program exists already */
    GStrv words;   /* the program and its arguments; with sources, the arguments alone */
} UbRunOptions;

/* `options` starts zeroed, and must be cleared also after a failure. */
bool ub_parse_run_options(int argc, char **argv, UbRunOptions *options, GError **error);

void ub_run_options_clear(UbRunOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UbRunOptions, ub_run_options_clear)

#endif
