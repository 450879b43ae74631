/* What the program's source calls the data that an address leads to. */
#ifndef PATCHER_OBJECT_VARIABLES_H
#define PATCHER_OBJECT_VARIABLES_H

#include "ubound/image.h"
#include "ubound/target.h"

enum { UB_LONGEST_PATH = 6 };

/* From a first address to an array. Each offset but the last is that of a pointer to follow. */
typedef struct {
    int64_t offsets[UB_LONGEST_PATH];
    int count;
} UbAccessPath;

typedef enum {
    UB_ROOT_REGISTER,        /* the address that a register holds */
    UB_ROOT_FRAME,           /* the stack pointer at the function's entry */
    UB_ROOT_REALIGNED_FRAME, /* the stack pointer just after it was aligned */
    UB_ROOT_ZERO             /* so the first offset is a global's address */
} UbRootKind;

typedef struct {
    UbRootKind kind;
    uint64_t code_address; /* where it holds */
    UbRegister reg;
    /* The registers that point into the frame there, and how far from its root. */
    UbRegisters frame_registers;
    int64_t frame_offsets[UB_REGISTER_COUNT];
} UbPathRoot;

/* The variable or member at the end of the path, or NULL. The caller frees it. */
char *ub_variable_name(UbImage *image, const UbPathRoot *root, const UbAccessPath *path);

/* The array that the source text subscripts at the instruction's line and column, or NULL. The
 * caller frees it. */
char *ub_subscripted_name(UbImage *image, uint64_t address, bool stores);

#endif
