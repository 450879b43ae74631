#include "runner/trace/generic_events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define READ_MISSES(cache)                                                                         \
    ((cache) | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static const struct {
    const char *name;
    uint32_t type, config;
} events[UB_COUNTER_COUNT] = {
    [UB_COUNTER_CYCLES] = {"perf::CYCLES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    [UB_COUNTER_INSTRUCTIONS] = {"perf::INSTRUCTIONS", PERF_TYPE_HARDWARE,
                                 PERF_COUNT_HW_INSTRUCTIONS},
    [UB_COUNTER_L1_MISSES] = {"perf::L1-DCACHE-LOAD-MISSES", PERF_TYPE_HW_CACHE,
                              READ_MISSES(PERF_COUNT_HW_CACHE_L1D)},
    [UB_COUNTER_L3_MISSES] = {"perf::LLC-LOAD-MISSES", PERF_TYPE_HW_CACHE,
                              READ_MISSES(PERF_COUNT_HW_CACHE_LL)},
};

int ub_open_generic_event(UbCounter counter, pid_t pid) {
    struct perf_event_attr event = {
        .type = events[counter].type,
        .size = sizeof event,
        .config = events[counter].config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .inherit = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    errno = ENOENT;
    return events[counter].name
               ? (int)syscall(SYS_perf_event_open, &event, pid, -1, -1, PERF_FLAG_FD_CLOEXEC)
               : -1;
}

/* An event rests while others have the counters, or its thread is on another kind of core. */
long long ub_read_generic_event(int descriptor) {
    static const double nearly_all = 0.99;
    struct {
        uint64_t count, enabled, running;
    } value;
    return read(descriptor, &value, sizeof value) == sizeof value &&
                   (double)value.running >= nearly_all * (double)value.enabled
               ? (long long)value.count
               : 0;
}

const char *ub_generic_event_name(UbCounter counter) {
    return events[counter].name;
}
