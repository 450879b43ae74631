#include "runner/account/timeline.h"

#include <math.h>

double ub_length_of_run(const UbLog *log) {
    double length = 0;
    for (guint i = 0; i < log->samples->len; i++)
        length = fmax(length, ub_log_sample(log, i)->elapsed);
    return length;
}

/* A sample stands for the time before it, which may be several steps. */
void ub_add_to_timeline(GArray **timeline, const UbLog *log, const GArray *samples, bool of_kernel,
                        double length, int runs) {
    if (!(length > 0))
        return;
    if (!*timeline)
        *timeline = g_array_set_size(g_array_new(false, true, sizeof(double)), UB_TIMELINE_STEPS);
    double steps = UB_TIMELINE_STEPS / length;
    for (guint i = 0; i < samples->len; i++) {
        UbSampleShare share = g_array_index(samples, UbSampleShare, i);
        const UbLogSample *sample = ub_log_sample(log, share.sample);
        double end = sample->elapsed * steps, start = fmax(end - sample->seconds * steps, 0);
        for (int step = (int)start; ub_is_in_kernel(sample) == of_kernel && step < end &&
                                    step < UB_TIMELINE_STEPS && start < end;
             step++)
            g_array_index(*timeline, double, step) +=
                share.seconds / runs * (fmin(end, step + 1) - fmax(start, step)) / (end - start);
    }
}

void ub_add_run_seconds(UbLoopResult *entry, const UbLog *log, const GArray *samples, int runs) {
    entry->run_seconds =
        g_array_set_size(g_array_new(false, true, sizeof(double)), MIN(runs, UB_MOST_REPEATS));
    for (guint i = 0; i < samples->len; i++) {
        UbSampleShare share = g_array_index(samples, UbSampleShare, i);
        const UbLogSample *sample = ub_log_sample(log, share.sample);
        if (!ub_is_in_kernel(sample) && sample->run < UB_MOST_REPEATS)
            g_array_index(entry->run_seconds, double, sample->run) += share.seconds;
    }
}
