/* Changes to an assembly file that leave every other byte as it was.
 *
 * `lines` is always whole lines, each ending in "\n"; they are written with the file's own line
 * ends. Insertions at one place keep the order of their calls. */
#ifndef PATCHER_TEXT_EDITS_H
#define PATCHER_TEXT_EDITS_H

#include "ubound/source.h"

typedef struct UbEdits UbEdits;

/* The source must outlive the edits. */
UbEdits *ub_edits_new(const UbSource *source);
void ub_edits_free(UbEdits *edits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbEdits, ub_edits_free)

/* After the statement's labels and directly before the statement. */
void ub_edits_insert_before(UbEdits *edits, const UbStatement *statement, const char *lines);

/* After the statement, and before any label or directive that follows it. */
void ub_edits_insert_after(UbEdits *edits, const UbStatement *statement, const char *lines);

/* Puts the lines in the place of the statements from `first` to `last`, which follow each other,
 * and keeps their text as a comment: "# was: ...". At most once for a statement. */
void ub_edits_replace(UbEdits *edits, const UbStatement *first, const UbStatement *last,
                      const char *lines);

/* At the end of the file (before an .end), in the section and the syntax of `like`. */
void ub_edits_append(UbEdits *edits, const UbStatement *like, const char *lines);

/* Makes the edits of `later` follow those so far, and takes it over. */
void ub_edits_take(UbEdits *edits, UbEdits *later);

/* The edited text, whose comments may hold NUL bytes. The caller frees it. */
GString *ub_edits_apply(UbEdits *edits);

#endif
