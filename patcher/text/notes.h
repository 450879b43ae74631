/* What the user has to know about a twin. */
#ifndef PATCHER_TEXT_NOTES_H
#define PATCHER_TEXT_NOTES_H

#include "ubound/patch.h"

/* Fills in the counts, what was kept and what was assumed. */
void ub_describe_twin(const UbSource *source, const UbTwin *twin, UbPatchedLoop *record);

#endif
