/* Runs an assembler on text, within limits, in a temporary folder. */
#ifndef PATCHER_TEXT_ASSEMBLER_H
#define PATCHER_TEXT_ASSEMBLER_H

#include "ubound/image.h"

typedef enum { UB_GNU_AS, UB_CLANG } UbAssembler;

typedef enum {
    UB_ASSEMBLED,
    UB_ASSEMBLER_MISSING,
    UB_ASSEMBLER_REJECTED, /* it found a mistake, which another assembler may not see as one */
    UB_ASSEMBLER_FAILED    /* it passed a limit, or its object is of no use */
} UbAssemblyOutcome;

typedef struct {
    UbAssembler assembler;
    const GString *text;
    const char *name;           /* what messages and the image call the text */
    const char *include_folder; /* searched after the working directory */
    GArray *marks;              /* for ub_image_open_marked; NULL if no image is wanted */
    GBytes **object;            /* receives the object file, unless it is NULL */
} UbAssembly;

/* Sets the error unless the outcome is UB_ASSEMBLED. The caller frees *image. */
UbAssemblyOutcome ub_assemble(const UbAssembly *assembly, UbImage **image, GError **error);

/* One image of all those GBytes of object files, whose sections stay apart. Of several definitions
 * the one in `first` counts. */
UbImage *ub_link_objects(const GPtrArray *objects, guint first, const char *name, GArray *marks,
                         GError **error);

#endif
