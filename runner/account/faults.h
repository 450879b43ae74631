/* The page faults that a log shows, and which of them would go if memory were kept. */
#ifndef UBOUND_FAULTS_H
#define UBOUND_FAULTS_H

#include "runner/account/account.h"

typedef struct {
    double seconds;      /* in all faults */
    bool returns_memory; /* otherwise what looks like a refault is another kind, as after fork */
    bool is_by_malloc;   /* most of what it returns */
} UbFaultSummary;

UbFaultSummary ub_summarise_faults(const UbLog *log);

/* `samples` are the entry's UbSampleShare. */
void ub_add_fault_sources(const UbLog *log, const UbFaultSummary *summary, const GArray *samples,
                          int runs, UbLoopResult *entry);

#endif
