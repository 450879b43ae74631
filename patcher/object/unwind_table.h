/* An image's unwind information, one entry at a time. */
#ifndef PATCHER_OBJECT_UNWIND_TABLE_H
#define PATCHER_OBJECT_UNWIND_TABLE_H

#include <elfutils/libdw.h>

#include "ubound/image.h"

typedef struct {
    Dwarf_CFI *cfi;
    Elf *elf;
    void *bytes;
    Dwarf *dwarf; /* where that owns `cfi` */
} UbUnwindTable;

/* A table with only the entry for that address; `cfi` is NULL if there is none. */
UbUnwindTable ub_image_unwind_table(UbImage *image, uint64_t address);
void ub_unwind_table_clear(UbUnwindTable *table);

/* That of .debug_frame, which is all that Go has; or NULL. It belongs to the image. */
Dwarf_CFI *ub_image_debug_frames(UbImage *image);

#endif
