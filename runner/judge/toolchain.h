/* What a loop's language and compiler let its advice say. */
#ifndef UBOUND_TOOLCHAIN_H
#define UBOUND_TOOLCHAIN_H

#include "ubound/result.h"

typedef enum { UB_LANGUAGE_C, UB_LANGUAGE_CXX, UB_LANGUAGE_FORTRAN, UB_LANGUAGE_RUST } UbLanguage;

/* All of these are for a loop with a diagnosis. */
UbLanguage ub_language_of(const UbLoopResult *loop);

/* Whether its debug information shows a flag that starts so. */
bool ub_was_built_with(const UbLoopResult *loop, const char *flag);

/* The word that promises that pointers do not alias; NULL where the language does that itself. */
const char *ub_restrict_keyword(const UbLoopResult *loop);

/* How an OpenMP directive starts; NULL where there are none. */
const char *ub_openmp_prefix(const UbLoopResult *loop);

/* Makes its compiler say why it leaves loops scalar; NULL if the compiler is not known. */
const char *ub_vectoriser_flag(const UbLoopResult *loop);

/* Whether it has floating-point arithmetic, and none on vectors. */
bool ub_is_scalar(const UbLoopResult *loop);

/* These give whole sentences, which the caller frees: what to try for vectors, or "" if there is
 * nothing left; and why the compiler made none, or how to ask it. */
char *ub_suggest_for_vectors(const UbLoopResult *loop);
char *ub_explain_scalar(const UbLoopResult *loop);

#endif
