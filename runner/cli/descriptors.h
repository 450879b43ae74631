/* The descriptors that ubound inherits are the program's. While ubound held a copy, the other end
 * of a pipe would not see the program close it, and a lock would stay. */
#ifndef UBOUND_DESCRIPTORS_H
#define UBOUND_DESCRIPTORS_H

#include "runner/cli/result_files.h"

/* Once the program has its own. Standard error stays, and so do those that a result goes to. */
void ub_give_up_descriptors(const UbResultFiles *files);

#endif
