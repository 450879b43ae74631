/* How users of llvm-mca, OSACA and IACA mark the code that they care about. */
#ifndef PATCHER_TEXT_MARKERS_H
#define PATCHER_TEXT_MARKERS_H

#include "ubound/source.h"

/* UbRange, of offsets in the text. The caller frees it. */
GArray *ub_find_marked_regions(const char *text);

/* Adds those between the instructions that IACA and OSACA read. */
void ub_add_byte_markers(const UbSource *source, GArray *regions);

bool ub_is_marked(const GArray *regions, size_t offset);

#endif
