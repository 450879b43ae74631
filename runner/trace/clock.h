#ifndef UBOUND_CLOCK_H
#define UBOUND_CLOCK_H

#include <glib.h>
#include <stdint.h>

static inline double ub_seconds_since(int64_t monotonic_time) {
    return (double)(g_get_monotonic_time() - monotonic_time) / G_USEC_PER_SEC;
}

#endif
