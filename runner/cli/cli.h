/* The commands, and the option parsing that they share. */
#ifndef UBOUND_CLI_H
#define UBOUND_CLI_H

#include "runner/result/output.h"
#include "ubound/error.h"

/* argv[0] is the command's name. *status starts at 0 and becomes the exit status; where a command
 * fails and leaves it 0, the error's code decides. */
bool ub_command_compare(int argc, char **argv, int *status, GError **error);
bool ub_command_diff(int argc, char **argv, int *status, GError **error);
bool ub_command_fit(int argc, char **argv, int *status, GError **error);
bool ub_command_loops(int argc, char **argv, int *status, GError **error);
bool ub_command_machine(int argc, char **argv, int *status, GError **error);
bool ub_command_patch(int argc, char **argv, int *status, GError **error);
bool ub_command_report(int argc, char **argv, int *status, GError **error);
bool ub_command_run(int argc, char **argv, int *status, GError **error);
bool ub_command_sweep(int argc, char **argv, int *status, GError **error);
bool ub_command_try(int argc, char **argv, int *status, GError **error);

typedef struct {
    const char *operands; /* as --help shows them, such as "FILE.s" */
    const char *summary;  /* shown before the options */
    const char *details;  /* shown after them; may be NULL */
    /* Take text as G_OPTION_ARG_FILENAME, which keeps its bytes whatever the locale. */
    const GOptionEntry *options;
    int required; /* operands */
    bool takes_more;
} UbUsage;

typedef struct {
    char **items; /* borrowed from argv; ends with NULL */
    int count;
    int before_separator; /* how many stood before "--"; all, if there is none */
} UbOperands;

/* Reorders argv. Fails with UB_ERROR_INPUT. On --help, GLib prints the help and exits with 0. */
bool ub_parse_options(const UbUsage *usage, int argc, char **argv, UbOperands *operands,
                      GError **error);

/* As with env and time, all that follows a program's name is its own. So this puts the "--" that
 * the user left out in front of it, unless `is_operand`, which may be NULL, claims the word. The
 * words are borrowed, and end with NULL. */
GPtrArray *ub_separate_program(int argc, char **argv, const GOptionEntry *entries,
                               bool (*is_operand)(const char *word));

/* Fails with UB_ERROR_INPUT for a time that is negative, absurd or no number. */
bool ub_check_seconds(const char *option, double seconds, GError **error);

/* --source-map, which may be repeated. The caller frees the pairs. */
GOptionEntry ub_source_map_option(GStrv *pairs);
bool ub_check_source_map(char *const *pairs, GError **error);

#endif
