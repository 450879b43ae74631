/* Opens an image's DWARF, and reads from the file those parts that libdw is about to look at.
 * Each function that returns false has found that the file has changed. */
#ifndef PATCHER_OBJECT_DEBUG_SECTIONS_H
#define PATCHER_OBJECT_DEBUG_SECTIONS_H

#include <elfutils/libdw.h>

#include "patcher/object/object.h"

typedef struct {
    Dwarf *dwarf; /* NULL if there is none */
    const UbElfFile *file;
    Dwarf *shared; /* what dwz moved to a file for several programs; may be NULL */
    GSList *split_units;
} UbDebugSections;

/* Reads enough for the top entry of each unit, with its address ranges. */
UbDebugSections ub_debug_sections_open(UbImage *image);
void ub_debug_sections_close(UbDebugSections *sections);

bool ub_debug_read_lines(const UbDebugSections *sections, Dwarf_Die *unit);

/* Reads the unit's entries, and gives the one that its functions lie under. */
bool ub_debug_read_entries(UbImage *image, UbDebugSections *sections, Dwarf_Die *unit,
                           Dwarf_Die *root);

/* The names and locations of variables. */
bool ub_debug_read_variables(const UbDebugSections *sections);

/* NULL if it has none. */
const char *ub_debug_string(const UbDebugSections *sections, Dwarf_Die *die, unsigned attribute);

#endif
