/* Text that is safe and fits on a terminal. Names come from the user's files and may hold anything.
 */
#ifndef UBOUND_TERMINAL_H
#define UBOUND_TERMINAL_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum { UB_TERMINAL_COLUMNS = 100 };

/* Valid UTF-8 on one line: control characters and invalid bytes become \xNN. The caller frees it.
 */
char *ub_printable(const char *text);

/* The columns that printable text takes. */
int ub_text_width(const char *printable);

/* As ub_printable, with "..." for as much of the middle as does not fit. */
char *ub_fit_text(const char *text, int columns);

/* Appends the text, made printable, as lines that fit the terminal. The first line starts with
 * `lead` and the others with as many blanks. */
void ub_append_wrapped(GString *out, const char *lead, const char *text);

/* Printable, and one word for a shell. The caller frees it. */
char *ub_quote_for_shell(const char *word);

/* True on a terminal, unless NO_COLOR is set or the terminal is dumb. */
bool ub_wants_colour(FILE *stream);

/* Replaces the last line of standard error, where that is such a terminal. */
void ub_show_progress(const char *line);

#endif
