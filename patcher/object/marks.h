/* Marks are the numbered labels that ubound adds to assembly text to learn where its statements
 * land. An image reports their addresses once and otherwise acts as if they were not there. */
#ifndef PATCHER_OBJECT_MARKS_H
#define PATCHER_OBJECT_MARKS_H

#include "ubound/image.h"

#define UB_MARK_PREFIX ".Lub_mark"

/* Below any address of an object's sections. */
enum { UB_MARK_NOT_ASSEMBLED, UB_MARK_NOT_LOADED };

/* As ub_image_open, but the image and its messages go by `name`. Element N of `marks`, a zeroed
 * array of uint64_t, receives the address of mark N or one of the values above. */
UbImage *ub_image_open_marked(const char *path, const char *name, GArray *marks, GError **error);

#endif
