/* Tells from a new program's system calls when its libraries are mapped and none has run. */
#ifndef UBOUND_LOADING_H
#define UBOUND_LOADING_H

#include "runner/trace/registers.h"

typedef enum {
    UB_LOADING_NONE, /* it is not being followed */
    UB_LOADING_MAPS,
    UB_LOADING_RELOCATES,
    UB_LOADING_DONE
} UbLoading;

/* At the end of each call, from that of exec on. */
UbLoading ub_follow_loading(UbLoading loading, pid_t tid, const UbThreadState *state);

#endif
