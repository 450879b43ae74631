/* Joins the objects of files that are patched together. */
#ifndef PATCHER_TEXT_LINKER_H
#define PATCHER_TEXT_LINKER_H

#include "ubound/image.h"

/* One image of all those objects, each a UbMemoryFile, whose sections stay apart. Of several
 * definitions the one in `first` counts. */
UbImage *ub_link_objects(const GPtrArray *objects, guint first, const char *name, GArray *marks,
                         GError **error);

#endif
