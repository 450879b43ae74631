/* The DO constructs of Fortran source text. Lines count from 1, and 0 is for none. The text
 * need reach only as far as the line that is asked about. */
#ifndef UBOUND_DO_STATEMENTS_H
#define UBOUND_DO_STATEMENTS_H

#include <stdbool.h>

/* The DO at that line, or the one that repeats its statement. None for what may be an array
 * expression, which is a loop by itself. */
int ub_do_of_statement(char *const *source, int line);

/* The innermost DO that starts above the line and holds it, within its parallel region. */
int ub_do_around(char *const *source, int line);

bool ub_do_holds_line(char *const *source, int do_line, int line);

#endif
