/* What an image's debug information has, by the source's names. A search may read all of it. */
#ifndef UBOUND_SOURCE_SEARCH_H
#define UBOUND_SOURCE_SEARCH_H

#include "ubound/image.h"

/* Whether the path ends with those whole names. */
bool ub_is_path_tail(const char *tail, const char *path);

typedef struct {
    const UbRoutine *routine;
    int distance; /* from the wanted line to the nearest that it has code of */
} UbRoutineNearLine;

/* UbRoutineNearLine, nearest first: those with code of a file whose path has that tail. It looks
 * in the units of that name, or else with `in_all_units` in all. The caller owns the result. */
GArray *ub_find_routines_of_file(UbImage *image, const char *tail, int line, bool in_all_units);

/* Adds the names of all functions to the set, with those that were only inlined. They live as long
 * as the image. */
void ub_add_source_functions(UbImage *image, GHashTable *names);

/* What made the code at the address: the compiler, its version and, from gcc, its flags. NULL if
 * that is not known. */
const char *ub_image_compiler(UbImage *image, uint64_t address);

#endif
