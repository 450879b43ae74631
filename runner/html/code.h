/* A loop's source, and its original and patched assembly side by side. */
#ifndef UBOUND_HTML_CODE_H
#define UBOUND_HTML_CODE_H

#include "ubound/result.h"

/* Each says so if the loop has none. */
void ub_append_source(GString *out, const UbLoopResult *loop);
void ub_append_assembly(GString *out, const UbLoopResult *loop);

#endif
