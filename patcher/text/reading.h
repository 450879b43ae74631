/* Gets assembly text out of files. */
#ifndef PATCHER_TEXT_READING_H
#define PATCHER_TEXT_READING_H

#include "patcher/text/split.h"

/* The normalised bytes. Comments may hold NULs, which clang -g writes. The caller frees them. */
GString *ub_read_assembly(const char *path, GError **error);
GString *ub_read_standard_input(const char *name, GError **error);

/* The same bytes with a blank for each NUL. The caller frees the result. */
GString *ub_without_nuls(const GString *bytes);

/* As ub_split, but knowing the macros and modes of the files that the text includes. They are
 * looked for in the working directory and then in `folder`. */
GArray *ub_split_with_includes(const char *text, const char *folder,
                               const UbSplitListener *listener);

#endif
