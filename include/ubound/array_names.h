/* Which array a memory reference belongs to, and what the program's source calls it. */
#ifndef UBOUND_ARRAY_NAMES_H
#define UBOUND_ARRAY_NAMES_H

#include "ubound/function.h"

/* The same for the references of one function whose addresses come from the same argument, global
 * or loaded pointer. Quick, and reads no debug information. */
int ub_array_number(const UbFunction *function, int instruction);

/* From the debug information's variables, the source text at the reference, or a symbol; else NULL.
 * The caller frees it. */
char *ub_array_name(const UbFunction *function, int instruction);

/* The variable that the source line at a place allocates, or NULL. The caller frees it. */
char *ub_allocated_name(UbImage *image, uint64_t address, UbSourcePlace place);

#endif
