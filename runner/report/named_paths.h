/* The files that a word of a command may name. */
#ifndef UBOUND_NAMED_PATHS_H
#define UBOUND_NAMED_PATHS_H

#include <glib.h>

/* The word and its parts, such as FILE in if=FILE, -iFILE, @FILE, a,FILE and "cat 'FILE'". Only the
 * program knows its syntax, so most of them name nothing. The caller frees the list. */
GStrv ub_named_paths(const char *word);

#endif
