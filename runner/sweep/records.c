#include "ubound/sweep.h"

const char *const ub_status_names[] = {[UB_STATUS_OK] = "ok",
                                       [UB_STATUS_BUILD_FAILED] = "build-failed",
                                       [UB_STATUS_FAILED] = "failed",
                                       [UB_STATUS_TIMEOUT] = "timeout"};

static void free_run(void *record) {
    UbSweepRun *run = record;
    g_free(run->benchmark);
    g_ptr_array_unref(run->values);
    g_free(run->problem);
    g_free(run->host);
    g_free(run->log);
    g_free(run->file);
    ub_result_free(run->result);
    g_free(run);
}

UbSweep *ub_sweep_new(const char *name) {
    UbSweep *sweep = g_new(UbSweep, 1);
    *sweep =
        (UbSweep){g_strdup(name), g_ptr_array_new_with_free_func(g_free),
                  g_ptr_array_new_with_free_func(free_run), g_ptr_array_new_with_free_func(g_free)};
    return sweep;
}

void ub_sweep_free(UbSweep *sweep) {
    if (!sweep)
        return;
    g_free(sweep->name);
    g_ptr_array_unref(sweep->axes);
    g_ptr_array_unref(sweep->runs);
    g_ptr_array_unref(sweep->warnings);
    g_free(sweep);
}

UbSweepRun *ub_sweep_add_run(UbSweep *sweep, const char *benchmark) {
    UbSweepRun *run = g_new(UbSweepRun, 1);
    *run = (UbSweepRun){g_strdup(benchmark), .values = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_set_size(run->values, (int)sweep->axes->len);
    g_ptr_array_add(sweep->runs, run);
    return run;
}
