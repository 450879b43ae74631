/* Places in files as frames of a result, with what was inlined there. */
#ifndef UBOUND_FRAMES_H
#define UBOUND_FRAMES_H

#include "runner/symbols/code_map.h"
#include "ubound/call_frame.h"

/* Whether it came with the system or an installed package. */
bool ub_is_library_image(const UbImage *image);

/* Appends the function at the place, and then each that was inlined there. */
void ub_append_frames(GPtrArray *path, UbCodePlace place);

/* The same, but only those around the function that the code was written in. */
void ub_append_inlining_frames(GPtrArray *path, UbCodePlace place);

/* An OpenMP region continues the function that opened it, so it takes that frame's place. The path
 * takes over the frame. */
void ub_append_frame(GPtrArray *path, UbCallFrame *frame);

enum { UB_ALLOCATION_FRAMES = 16 };

/* The calls under which memory was allocated, innermost first. */
typedef struct {
    UbCodePlace calls[UB_ALLOCATION_FRAMES];
    int count;
    bool is_mapping; /* by mmap, and not by malloc or its like */
} UbAllocationSite;

/* The user's line that made the allocation, or NULL. *name gets its variable, or NULL. The caller
 * owns both. The site may be NULL. */
UbCallFrame *ub_describe_allocation(const UbAllocationSite *site, char **name);

#endif
