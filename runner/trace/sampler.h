/* Decides when to take samples, and of which threads. Times are those of g_get_monotonic_time. */
#ifndef UBOUND_SAMPLER_H
#define UBOUND_SAMPLER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct UbSampler UbSampler;

/* Without a period, as at first, it only polls its threads now and then. */
UbSampler *ub_sampler_new(void);
void ub_sampler_free(UbSampler *sampler);

void ub_sampler_set_period(UbSampler *sampler, double seconds);
/* One sample after that time, and then none until a period is set. */
void ub_sampler_sample_once(UbSampler *sampler, double seconds);

void ub_sampler_share_cores(UbSampler *sampler, bool shares);
void ub_sampler_favour(UbSampler *sampler, pid_t tid);
void ub_sampler_add(UbSampler *sampler, pid_t tid);
void ub_sampler_remove(UbSampler *sampler, pid_t tid);

/* When the next tick is due. */
int64_t ub_sampler_due(const UbSampler *sampler);

/* See ub_tracer_busy_threads. */
int ub_sampler_busy_threads(const UbSampler *sampler);

typedef void UbThreadVisitor(pid_t tid, void *context);

/* Whether the thread runs. */
typedef bool UbThreadPoll(pid_t tid, void *context);

/* Calls back for the next thread that is found running, if any, and sets the next time. */
void ub_sampler_tick(UbSampler *sampler, UbThreadPoll *poll, UbThreadVisitor *sample,
                     void *context);

/* Once for each tick, before the caller sleeps; see ub_tracer_share_cores. */
void ub_sampler_move_to_next(UbSampler *sampler);

#endif
