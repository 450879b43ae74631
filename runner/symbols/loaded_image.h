/* Compares an image with a process's memory. */
#ifndef UBOUND_LOADED_IMAGE_H
#define UBOUND_LOADED_IMAGE_H

#include "runner/trace/mappings.h"

typedef struct {
    const UbImage *image;
    uint64_t bias; /* from its addresses to the process's */
    pid_t tid;
    const GArray *mappings; /* the executable ones of the process, at least */
} UbLoadedImage;

/* Whether the process has the image's bytes in that range of one section, but for ubound's hooks.
 */
bool ub_has_loaded_bytes(const UbLoadedImage *loaded, UbRange range);

/* The same of its code in that range of the process; false if it has none there. */
bool ub_has_loaded_code(const UbLoadedImage *loaded, UbRange range);

/* The same of its build id, or where it has none, of all its code and read-only data. */
bool ub_has_loaded_image(const UbLoadedImage *loaded);

#endif
