/* What one benchmark does at one point of its axes: the keys of its section, expanded. */
#ifndef UBOUND_SWEEP_RECIPE_H
#define UBOUND_SWEEP_RECIPE_H

#include "runner/sweep/benchmarks.h"

/* Stands for the build's private folder, whose name follows from the recipe. A suite file cannot
 * hold these bytes. */
#define UB_PRIVATE_FOLDER "\1build\1"

typedef struct {
    GPtrArray *steps; /* a GStrv for each command of the preparation and the build */
    GStrv build_environment;
    char *program; /* that the steps must make; NULL if the run does not use {program} */
    double build_timeout;

    GStrv command, environment;
    GStrv options;         /* of `ubound run` */
    char *input, *pattern; /* may be NULL */
    double timeout;
    bool tries;
} UbRecipe;

/* `values` has the benchmark's placeholders and the axes, and gets {program}. Fails with
 * UB_ERROR_INPUT. */
UbRecipe *ub_recipe_new(const UbSuite *suite, const UbBenchmark *benchmark, const UbFiles *files,
                        GHashTable *values, GError **error);
void ub_recipe_free(UbRecipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbRecipe, ub_recipe_free)

/* Those that make reads, such as CFLAGS. Ends with NULL. */
extern const char *const ub_build_variables[];

/* Where a command runs make, "." by default; NULL for any other command. Borrowed. */
const char *ub_folder_of_make(char *const words[]);

/* It matches bytes, unless it asks for a Unicode property. */
GRegex *ub_compile_pattern(const char *pattern, GError **error);

/* Copies, with the folder in the place of UB_PRIVATE_FOLDER. */
char *ub_place_word(const char *word, const char *folder);
GStrv ub_place_words(char *const words[], const char *folder);

#endif
