/* A twin of a function from another file needs that file's constants and static variables. They get
 * a second, global name. */
#ifndef PATCHER_TEXT_EXPORTS_H
#define PATCHER_TEXT_EXPORTS_H

#include "ubound/source.h"

typedef struct UbExports UbExports;

/* For an array of UbSource, which must outlive it. */
UbExports *ub_exports_new(const GPtrArray *sources);
void ub_exports_free(UbExports *exports);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbExports, ub_exports_free)

/* The name of a symbol that is local to the source with that index. Borrowed. */
const char *ub_export(UbExports *exports, guint index, const char *symbol);

/* The lines that define what has been asked of that source. The caller frees them. */
char *ub_export_definitions(const UbExports *exports, guint owner);

#endif
