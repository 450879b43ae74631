/* Finds cache lines that one thread writes and another uses, by holding each recording against the
 * latest of the other threads. */
#ifndef UBOUND_SHARING_H
#define UBOUND_SHARING_H

#include "runner/bound/loop_trace.h"
#include "ubound/diagnosis.h"

/* The latest recordings of all loops. */
typedef struct UbFootprints UbFootprints;

UbFootprints *ub_footprints_new(void);
void ub_footprints_free(UbFootprints *footprints);

/* What one loop shares. */
typedef struct UbSharing UbSharing;

UbSharing *ub_sharing_new(void);
void ub_sharing_free(UbSharing *sharing);

typedef struct {
    pid_t pid;
    int seat;
} UbSharer;

void ub_sharing_observe(UbSharing *sharing, UbFootprints *footprints, UbSharer thread,
                        const UbLoopTrace *trace);

/* Marks the diagnosis's arrays, and adds the shared data that is none of them. */
void ub_describe_sharing(const UbSharing *sharing, UbDiagnosis *diagnosis);

#endif
