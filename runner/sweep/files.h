/* How a suite finds its files. */
#ifndef UBOUND_SWEEP_FILES_H
#define UBOUND_SWEEP_FILES_H

#include "ubound/error.h"

#define UB_SWEEP_LOCK "sweep.lock"

/* All that the expansion of a suite asks of the file system, so that a fuzzer can stand in. */
typedef struct {
    /* The absolute paths that match, sorted. A relative pattern starts in the folder. */
    GStrv (*find)(const char *folder, const char *pattern);
    gboolean (*test)(const char *path, GFileTest test);
    GString *(*read)(const char *path, GError **error);
} UbFiles;

extern const UbFiles ub_real_files;

/* Sorted; empty for a folder that cannot be read. */
GStrv ub_list_folder(const char *folder);

/* A sweep's output or a version history, which globs, copies and fingerprints pass over. */
bool ub_is_passed_over(const char *path);

/* Of a file or folder that a sweep writes. */
bool ub_is_output_name(const char *name);

/* What follows the folder and its slash, "" for the folder itself, or NULL for a path outside. */
const char *ub_path_below(const char *folder, const char *path);

/* The parts of a command's word that may name a file: all of it, what follows an option such as
 * -I, and what follows an equals sign. They are borrowed, and end with NULL. */
typedef struct {
    const char *items[4];
} UbPathsInWord;
UbPathsInWord ub_paths_in_word(const char *word);

#endif
