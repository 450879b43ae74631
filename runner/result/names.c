#include "runner/result/names.h"

#include <math.h>

const char *const ub_kind_names[UB_ENTRY_KIND_COUNT] = {
    [UB_ENTRY_LOOP] = "loop", [UB_ENTRY_FUNCTION] = "function", [UB_ENTRY_POOL] = "pool"};

const char *const ub_outcome_names[UB_OUTCOME_COUNT] = {"none", "gain", "loss", "not-tried"};

const char *const ub_verdict_names[] = {[UB_VERDICT_UNKNOWN] = "unknown",
                                        [UB_VERDICT_CPU] = "cpu",
                                        [UB_VERDICT_MIXED] = "mixed",
                                        [UB_VERDICT_MEMORY] = "memory"};

const char *const ub_method_names[] = {
    [UB_METHOD_TWIN] = "twin", [UB_METHOD_SCOUT] = "scout", [UB_METHOD_STATIC] = "static"};

const char *const ub_limit_names[] = {
    [UB_LIMIT_BANDWIDTH] = "bandwidth",   [UB_LIMIT_LATENCY] = "latency",
    [UB_LIMIT_STRIDE] = "stride",         [UB_LIMIT_CONFLICT] = "conflict",
    [UB_LIMIT_DEPENDENCE] = "dependence", [UB_LIMIT_DIVIDER] = "divider",
    [UB_LIMIT_BRANCHES] = "branches",     [UB_LIMIT_THROUGHPUT] = "throughput",
    [UB_LIMIT_SHARING] = "sharing",       [UB_LIMIT_FORWARDING] = "forwarding",
    [UB_LIMIT_DENORMALS] = "denormals",
};

const char *const ub_pattern_names[] = {[UB_PATTERN_SEQUENTIAL] = "sequential",
                                        [UB_PATTERN_STRIDED] = "strided",
                                        [UB_PATTERN_SCATTERED] = "scattered",
                                        [UB_PATTERN_CHAINED] = "chained"};

const char *const ub_cause_names[] = {
    [UB_CAUSE_NONE] = "none",         [UB_CAUSE_FIRST_USE] = "first-use",
    [UB_CAUSE_CAPACITY] = "capacity", [UB_CAUSE_CONFLICT] = "conflict",
    [UB_CAUSE_TLB] = "tlb",           [UB_CAUSE_SHARING] = "sharing"};

const char *const ub_sharing_names[] = {[UB_SHARING_FALSE] = "false", [UB_SHARING_TRUE] = "true"};

const char *const ub_allocator_names[] = {
    [UB_ALLOCATOR_MALLOC] = "malloc", [UB_ALLOCATOR_MMAP] = "mmap"};

const char *ub_cause_name(const UbArrayResult *array) {
    return isnan(array->footprint) ? NULL : ub_cause_names[array->cause];
}

const char *ub_array_label(const UbArrayResult *array) {
    return array->name ? array->name : "an unnamed array";
}
