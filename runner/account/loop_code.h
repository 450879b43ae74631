/* A loop's source and instructions as text, for reports that are made far from the program. */
#ifndef UBOUND_LOOP_CODE_H
#define UBOUND_LOOP_CODE_H

#include "runner/symbols/code_map.h"
#include "ubound/result.h"

/* After the entry has its place, method and variant. */
void ub_describe_code(UbLoopPlace place, UbLoopResult *entry);

#endif
