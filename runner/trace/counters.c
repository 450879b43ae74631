#include "runner/trace/counters.h"

#include <math.h>
#include <papi.h>

/* Most wanted first: events are added while they fit, and never multiplexed. */
static const int presets[UB_COUNTER_COUNT] = {
    [UB_COUNTER_CYCLES] = PAPI_TOT_CYC,   [UB_COUNTER_INSTRUCTIONS] = PAPI_TOT_INS,
    [UB_COUNTER_L1_MISSES] = PAPI_L1_DCM, [UB_COUNTER_L2_MISSES] = PAPI_L2_DCM,
    [UB_COUNTER_L3_MISSES] = PAPI_L3_TCM,
};

struct UbCounters {
    int event_set;
    bool is_running;
    bool is_counted[UB_COUNTER_COUNT];
};

bool ub_papi_start(GError **error) {
    int version = PAPI_library_init(PAPI_VER_CURRENT);
    return version == PAPI_VER_CURRENT ||
           ub_fail(error, UB_ERROR_FAILED, "PAPI does not start: %s", PAPI_strerror(version));
}

double ub_papi_seconds(void) {
    return (double)PAPI_get_real_usec() / G_USEC_PER_SEC;
}

static bool succeeded(int code, GError **error) {
    return code == PAPI_OK ||
           ub_fail(error, UB_ERROR_FAILED, "PAPI cannot count: %s", PAPI_strerror(code));
}

static bool check_processor_has_counters(int component, GError **error) {
    const PAPI_component_info_t *info = PAPI_get_component_info(component);
    if (info && info->disabled)
        return ub_fail(error, UB_ERROR_FAILED, "%s", info->disabled_reason);
    return PAPI_query_event(PAPI_TOT_CYC) == PAPI_OK ||
           ub_fail(error, UB_ERROR_FAILED, "PAPI finds none");
}

static bool attach(UbCounters *counters, int component, pid_t pid, GError **error) {
    if (!succeeded(PAPI_create_eventset(&counters->event_set), error))
        return false;
    PAPI_option_t option = {
        .inherit = {.eventset = counters->event_set, .inherit = PAPI_INHERIT_ALL}};
    /* After a failed attach, PAPI would count ubound itself. */
    return succeeded(PAPI_assign_eventset_component(counters->event_set, component), error) &&
           succeeded(PAPI_set_opt(PAPI_INHERIT, &option), error) &&
           succeeded(PAPI_attach(counters->event_set, (unsigned long)pid), error);
}

UbCounters *ub_counters_start(pid_t pid, GError **error) {
    g_autoptr(UbCounters) counters = g_new0(UbCounters, 1);
    counters->event_set = PAPI_NULL;
    int component = PAPI_get_component_index("perf_event");
    if (!check_processor_has_counters(component, error) || !attach(counters, component, pid, error))
        return NULL;
    for (int counter = 0; counter < UB_COUNTER_COUNT; counter++) {
        int code = PAPI_add_event(counters->event_set, presets[counter]);
        counters->is_counted[counter] = code == PAPI_OK;
        if (counter == UB_COUNTER_CYCLES && !succeeded(code, error))
            return NULL;
    }
    counters->is_running = succeeded(PAPI_start(counters->event_set), error);
    return counters->is_running ? g_steal_pointer(&counters) : NULL;
}

void ub_counters_stop(UbCounters *counters, double counts[UB_COUNTER_COUNT]) {
    long long values[UB_COUNTER_COUNT];
    bool is_read = counters && PAPI_stop(counters->event_set, values) == PAPI_OK;
    if (is_read)
        counters->is_running = false;
    for (int counter = 0, next = 0; counter < UB_COUNTER_COUNT; counter++) {
        long long value = is_read && counters->is_counted[counter] ? values[next++] : 0;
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
    g_free(counters);
}
