/* Runs an assembler on text, within limits. It starts while the text is still being prepared. */
#ifndef PATCHER_TEXT_ASSEMBLER_H
#define PATCHER_TEXT_ASSEMBLER_H

#include "patcher/object/memory_file.h"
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
    size_t size;                /* of the user's text; the limits follow it */
    const char *name;           /* what messages and the image call the text */
    const char *include_folder; /* searched after the working directory */
    UbMemoryFile *object;       /* is closed, and replaced by the object file */
} UbAssemblyOptions;

typedef struct UbAssembly UbAssembly;

/* NULL if the assembler cannot be started. The caller owns the result. */
UbAssembly *ub_assembly_start(const UbAssemblyOptions *options, GError **error);

/* The next part of the text, which ends between statements, and may be changed. After the last the
 * assembler is still at work. */
void ub_assembly_feed(UbAssembly *assembly, GString *text, bool is_last);

/* Sets the error unless the outcome is UB_ASSEMBLED. The caller frees *image, which is opened as by
 * ub_image_open_marked. */
UbAssemblyOutcome ub_assembly_finish(UbAssembly *assembly, GArray *marks, UbImage **image,
                                     GError **error);

/* Ends the assembler if it still runs. Accepts NULL. */
void ub_assembly_free(UbAssembly *assembly);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbAssembly, ub_assembly_free)

#endif
