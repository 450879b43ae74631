/* Decides when to take samples, and of which threads. Times are those of g_get_monotonic_time. */
#ifndef UBOUND_SAMPLER_H
#define UBOUND_SAMPLER_H

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct UbSampler UbSampler;

/* A new sampler takes no samples until it has a period. */
UbSampler *ub_sampler_new(void);
void ub_sampler_free(UbSampler *sampler);

void ub_sampler_set_period(UbSampler *sampler, double seconds);
void ub_sampler_add(UbSampler *sampler, pid_t tid);
void ub_sampler_remove(UbSampler *sampler, pid_t tid);

/* When the next samples are due; G_MAXINT64 for never. */
int64_t ub_sampler_due(const UbSampler *sampler);

/* Calls back for each thread that is found running, and sets the next time. */
void ub_sampler_tick(UbSampler *sampler, void (*sample)(pid_t tid, void *context), void *context);

#endif
