/* Finds the loop or function that a window is measured for. */
#ifndef UBOUND_FINDING_H
#define UBOUND_FINDING_H

#include "runner/run/window.h"

/* A string instruction with this many bytes left to do is a loop of its own. */
enum { UB_LONG_STRING = 2048 };

/* Analyses those functions on its stack that the recording shows to loop. Most functions of a large
 * program never need that. The recording may have to be advanced again. */
void ub_analyse_window(UbLive *live, const UbOpenWindow *window, int owner);

/* After that. Returns the scope of its sample: the owner so far, or a new one inside that. */
int ub_find_scope(UbLive *live, const UbOpenWindow *window, int owner);

#endif
