/* The lexical rules of assembly text: blanks, comments, strings, labels and separators.
 * Text ends in a NUL byte and holds no other. */
#ifndef PATCHER_TEXT_SCAN_H
#define PATCHER_TEXT_SCAN_H

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *at;
    int line;
} UbScanner;

/* One statement, without its labels, separator, comment or outer blanks. Never empty. */
typedef struct {
    const char *start, *end;
    const char *word_end; /* of the mnemonic, directive or name that it starts with */
    int line;
} UbClause;

/* Returns false at the end of the text, or at a comment that is never closed, and stays there. */
bool ub_scan_next(UbScanner *scanner, UbClause *clause);

/* Passes blanks within a line. */
const char *ub_skip_blanks(const char *at);

/* From the end of a statement, passes separators and a comment that runs to the end of the line.
 * Stops at the newline, or at whatever else is on the line. */
const char *ub_skip_trailer(const char *at);

/* Undoes what editors and browsers add and no assembler takes: a byte-order mark, no-break spaces
 * outside strings and comments, and line ends that are a lone CR throughout. Returns whether it
 * changed anything. */
bool ub_normalize_text(GString *text);

#endif
