/* A compiler sizes branches and table entries for the code that it wrote. Lines that are added
 * to a function must leave them all within reach. */
#ifndef UBOUND_REACH_H
#define UBOUND_REACH_H

#include "ubound/error.h"
#include "ubound/function.h"

typedef struct {
    uint64_t address;
    int bytes; /* at most */
} UbGrowth;

/* `growths` holds UbGrowth. Fails with UB_ERROR_REFUSED. */
bool ub_check_reach(const UbFunction *function, const GArray *growths, GError **error);

#endif
