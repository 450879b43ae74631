/* Puts one twin into an assembly file. Nothing is edited until all of it is known to be possible.
 */
#ifndef PATCHER_TEXT_PLACEMENT_H
#define PATCHER_TEXT_PLACEMENT_H

#include "patcher/text/edits.h"
#include "patcher/text/printer.h"
#include "ubound/twin.h"

/* What the twins of one file share. */
typedef struct {
    const UbSource *source;
    UbEdits *edits;
    GHashTable *labels; /* an address that needs a label, to whether it has one yet */
    UbExports *exports;
    GArray *growths; /* UbGrowth */
} UbPatchedFile;

/* Builds the twin and places it. Fails with UB_ERROR_REFUSED. */
UbTwin *ub_place_twin(UbPatchedFile *file, const UbNest *nest, const UbVariant *variant,
                      GError **error);

/* Adds what has been placed in a later part of the same file, and takes that over. */
void ub_take_placements(UbPatchedFile *file, UbPatchedFile later);

/* After the last twin. */
void ub_place_labels(UbPatchedFile *file);

/* The rest is for the files that implement the above. */

typedef enum { UB_EDIT_BEFORE, UB_EDIT_AFTER, UB_EDIT_REPLACE, UB_EDIT_APPEND } UbEditKind;

typedef struct {
    const UbTwin *twin;
    const UbTwinOptions *options;
    UbPrinter printer;
    GArray *pending;   /* edits */
    bool hooks_header; /* or else the jumps that lead to it */
    int piece_count;
} UbPlacement;

/* The lines of a new edit at the instruction, for the caller to fill; NULL if there can be none. */
GString *ub_plan_edit(UbPlacement *placement, UbEditKind kind, int index, GError **error);

UbSyntax ub_syntax_at(const UbPlacement *placement, int instruction);

/* The caller frees it. */
char *ub_next_piece_name(UbPlacement *placement);

/* Leads every way into the nest to the twin's entry. */
bool ub_plan_hook(UbPlacement *placement, GError **error);

/* Turns the nest's own lines into the twin's first copy. */
bool ub_plan_in_place(UbPlacement *placement, GError **error);

#endif
