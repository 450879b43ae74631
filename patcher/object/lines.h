/* The index of lines.c, for other readers of DWARF. A result is valid until a line is looked up. */
#ifndef PATCHER_OBJECT_LINES_H
#define PATCHER_OBJECT_LINES_H

#include <elfutils/libdw.h>

#include "ubound/image.h"

/* The function that holds the address, and was not inlined. */
bool ub_debug_function_at(UbImage *image, uint64_t address, Dwarf_Die *function);

/* NULL if there is none. The directory is the compiler's, and may be NULL too. */
Dwarf_Line *ub_debug_line_at(UbImage *image, uint64_t address, const char **directory);

#endif
