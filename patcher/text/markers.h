/* The comments with which users of llvm-mca and OSACA mark the code that they care about. */
#ifndef PATCHER_TEXT_MARKERS_H
#define PATCHER_TEXT_MARKERS_H

#include <glib.h>
#include <stdbool.h>

/* UbRange, of offsets in the text. The caller frees it. */
GArray *ub_find_marked_regions(const char *text);

bool ub_is_marked(const GArray *regions, size_t offset);

#endif
