/* The units that -gsplit-dwarf leaves in .dwo files, and dwp gathers in a package. */
#ifndef PATCHER_OBJECT_SPLIT_UNITS_H
#define PATCHER_OBJECT_SPLIT_UNITS_H

#include "patcher/object/debug_sections.h"

typedef struct UbSplitUnit UbSplitUnit;

/* NULL if it is not found. `root` lives as long as the result. */
UbSplitUnit *ub_split_unit_open(UbImage *image, const UbDebugSections *sections,
                                Dwarf_Die *skeleton, Dwarf_Die *root);
void ub_split_unit_free(UbSplitUnit *unit);

#endif
