/* Learns where the pieces of a text land, from labels in a copy of it. A label on every line would
 * double the assembler's time, so a piece that follows on gets none. */
#ifndef PATCHER_TEXT_MARKING_H
#define PATCHER_TEXT_MARKING_H

#include "patcher/text/assembler.h"
#include "patcher/text/split.h"

enum { UB_PIECES_FOR_THREAD = 2048 };

/* How far the copy has been given to the assembler. */
typedef struct {
    UbAssembly *assembly;
    const GString *text;
    guint first_mark;
    guint next_piece;
    size_t copied;
} UbMarker;

/* Goes on up to that offset in the text, or to its end for SIZE_MAX. Fits a UbSplitListener,
 * whose context is a UbMarker. */
void ub_feed_with_marks(void *context, const GArray *pieces, size_t settled);

/* Works out the addresses of the pieces that follow on. False if the instructions' sizes do not
 * lead from one mark to the next, as where a statement makes two. */
bool ub_fill_in_marks(const UbImage *image, const GArray *pieces, uint64_t *marks);

#endif
