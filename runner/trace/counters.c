#include "runner/trace/counters.h"

#include <errno.h>
#include <math.h>
#include <papi.h>
#include <unistd.h>

#include "runner/trace/generic_events.h"

/* Most wanted first: events are added while they fit, and never multiplexed. */
static const int presets[UB_COUNTER_COUNT] = {
    [UB_COUNTER_CYCLES] = PAPI_TOT_CYC,   [UB_COUNTER_INSTRUCTIONS] = PAPI_TOT_INS,
    [UB_COUNTER_L1_MISSES] = PAPI_L1_DCM, [UB_COUNTER_L2_MISSES] = PAPI_L2_DCM,
    [UB_COUNTER_L3_MISSES] = PAPI_L3_TCM,
};

struct UbCounters {
    int event_set;
    bool is_running; /* in PAPI */
    bool is_in_set[UB_COUNTER_COUNT];
    int descriptors[UB_COUNTER_COUNT]; /* of generic events, or -1 */
};

static const char *explain(int cause) {
    switch (cause) {
    case EACCES:
    case EPERM:
        return "the system's settings forbid them";
    case ENOENT:
    case ENODEV:
    case ENOSYS:
    case EOPNOTSUPP:
        return "Linux finds none on this machine";
    default:
        return g_strerror(cause);
    }
}

/* After a failed attach, PAPI would count ubound itself. */
static bool attach_papi(UbCounters *counters, pid_t pid) {
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        PAPI_create_eventset(&counters->event_set) != PAPI_OK)
        return false;
    int component = PAPI_get_component_index("perf_event");
    const PAPI_component_info_t *info = PAPI_get_component_info(component);
    PAPI_option_t option = {
        .inherit = {.eventset = counters->event_set, .inherit = PAPI_INHERIT_ALL}};
    return info && !info->disabled &&
           PAPI_assign_eventset_component(counters->event_set, component) == PAPI_OK &&
           PAPI_set_opt(PAPI_INHERIT, &option) == PAPI_OK &&
           PAPI_attach(counters->event_set, (unsigned long)pid) == PAPI_OK;
}

static bool start_papi(UbCounters *counters, pid_t pid) {
    if (!attach_papi(counters, pid))
        return false;
    for (UbCounter counter = 0; counter < UB_COUNTER_COUNT; counter++) {
        const char *name = ub_generic_event_name(counter);
        counters->is_in_set[counter] =
            PAPI_add_event(counters->event_set, presets[counter]) == PAPI_OK ||
            (name && PAPI_add_named_event(counters->event_set, name) == PAPI_OK);
    }
    return counters->is_in_set[UB_COUNTER_CYCLES] && PAPI_start(counters->event_set) == PAPI_OK;
}

/* PAPI turns itself off on a processor that is newer than it, where Linux can still count. */
UbCounters *ub_counters_start(pid_t pid, GError **error) {
    int trial = ub_open_generic_event(UB_COUNTER_CYCLES, pid);
    if (trial < 0) {
        ub_fail(error, UB_ERROR_FAILED, "%s", explain(errno));
        return NULL;
    }
    close(trial);
    UbCounters *counters = g_new0(UbCounters, 1);
    counters->event_set = PAPI_NULL;
    counters->is_running = start_papi(counters, pid);
    for (UbCounter counter = 0; counter < UB_COUNTER_COUNT; counter++)
        counters->descriptors[counter] =
            counters->is_running ? -1 : ub_open_generic_event(counter, pid);
    return counters;
}

void ub_counters_stop(UbCounters *counters, double counts[UB_COUNTER_COUNT]) {
    long long values[UB_COUNTER_COUNT];
    bool is_read =
        counters && counters->is_running && PAPI_stop(counters->event_set, values) == PAPI_OK;
    if (is_read)
        counters->is_running = false;
    for (int counter = 0, next = 0; counter < UB_COUNTER_COUNT; counter++) {
        long long value = is_read && counters->is_in_set[counter] ? values[next++] : 0;
        if (counters && counters->descriptors[counter] >= 0)
            value = ub_read_generic_event(counters->descriptors[counter]);
        /* Some virtual machines accept an event and never count it. */
        counts[counter] = value > 0 ? (double)value : NAN;
    }
}

void ub_counters_free(UbCounters *counters) {
    if (!counters)
        return;
    if (counters->is_running)
        PAPI_stop(counters->event_set, NULL);
    if (counters->event_set != PAPI_NULL) {
        PAPI_cleanup_eventset(counters->event_set);
        PAPI_destroy_eventset(&counters->event_set);
    }
    for (int counter = 0; counter < UB_COUNTER_COUNT; counter++)
        if (counters->descriptors[counter] >= 0)
            close(counters->descriptors[counter]);
    g_free(counters);
}
