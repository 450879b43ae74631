/* The images that have been opened: one for each content, whatever paths it had. */
#ifndef UBOUND_IMAGE_STORE_H
#define UBOUND_IMAGE_STORE_H

#include "ubound/image.h"

/* A store is a GPtrArray that owns its UbImage, in the order in which they were added. */
GPtrArray *ub_image_store_new(void);

/* The image that is known to have the content of the file with that status, or NULL. */
UbImage *ub_image_store_find(const GPtrArray *store, const struct stat *status);

/* Takes over a newly opened image. Returns it, or the earlier one with its content. */
UbImage *ub_image_store_add(GPtrArray *store, UbImage *opened);

#endif
