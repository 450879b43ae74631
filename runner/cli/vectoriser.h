/* Asks the compiler why it left a loop scalar. */
#ifndef UBOUND_VECTORISER_H
#define UBOUND_VECTORISER_H

#include "runner/cli/run_build.h"
#include "ubound/result.h"

/* Gives the scalar loops of the program's diagnoses their remarks. */
void ub_ask_vectoriser(const UbBuild *build, UbResult *result);

/* The reason that gcc's or clang's messages give for the loop at that line, or NULL. The caller
 * frees it. */
char *ub_find_remark(const char *messages, const char *file, int line);

#endif
