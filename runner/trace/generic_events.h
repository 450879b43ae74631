/* The events that Linux names on every processor that it knows, counted without PAPI. */
#ifndef UBOUND_GENERIC_EVENTS_H
#define UBOUND_GENERIC_EVENTS_H

#include <sys/types.h>

#include "ubound/result.h"

/* Returns a descriptor, or -1 and sets errno. */
int ub_open_generic_event(UbCounter counter, pid_t pid);

/* 0 unless it was counted all the time. */
long long ub_read_generic_event(int descriptor);

/* What PAPI calls it; NULL if there is no such event. */
const char *ub_generic_event_name(UbCounter counter);

#endif
