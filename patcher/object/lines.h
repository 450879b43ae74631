/* The index of lines.c, for other readers of DWARF. A result is valid until a line is looked up. */
#ifndef PATCHER_OBJECT_LINES_H
#define PATCHER_OBJECT_LINES_H

#include <elfutils/libdw.h>

#include "ubound/image.h"

/* The function that holds the address, and was not inlined. */
bool ub_debug_function_at(UbImage *image, uint64_t address, Dwarf_Die *function);

/* NULL if there is none. The directory is the compiler's, and may be NULL too. */
Dwarf_Line *ub_debug_line_at(UbImage *image, uint64_t address, const char **directory);

/* A function, inlined or not, and the place in it. */
typedef struct {
    Dwarf_Die die;
    UbSourcePlace place;
} UbDebugFrame;

/* UbDebugFrame, innermost first. The caller owns this array and those below. */
GArray *ub_debug_frames_at(UbImage *image, uint64_t address);

/* NULL if it has none. Lives as long as the image. */
const char *ub_debug_text(UbImage *image, Dwarf_Die *die, unsigned attribute);

/* Without typedefs and qualifiers. The two may be the same. */
bool ub_debug_type_of(Dwarf_Die *die, Dwarf_Die *type);

/* With its lines read. */
bool ub_debug_unit_at(UbImage *image, uint64_t address, Dwarf_Die *die);

typedef struct {
    uint64_t address; /* of some of its code */
    const char *name; /* may be NULL */
} UbDebugUnit;

GArray *ub_debug_list_units(UbImage *image);

/* Dwarf_Die: the functions of the unit at the address, inlined or not. Some come several times. */
GArray *ub_debug_list_functions(UbImage *image, uint64_t address);

#endif
