/* Tells the user of debug information that a hot file names, but that is not there. */
#ifndef UBOUND_MISSING_FILES_H
#define UBOUND_MISSING_FILES_H

#include "ubound/image.h"
#include "ubound/result.h"

/* One warning for all the images, whose names must have been looked up. */
void ub_warn_of_missing_files(const GPtrArray *images, UbResult *result);

#endif
