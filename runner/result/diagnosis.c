#include "ubound/diagnosis.h"

#include <math.h>

static void free_array(void *record) {
    UbArrayResult *array = record;
    g_free(array->name);
    g_free(array->file);
    g_free(array->object);
    ub_call_frame_free(array->allocated_at);
    g_free(array->allocated_as);
    g_array_unref(array->storage);
    g_free(array->shares_sets_with);
    g_free(array->shares_lines_with);
    g_free(array);
}

static void free_advice(void *record) {
    UbAdvice *advice = record;
    g_free(advice->kind);
    g_free(advice->text);
    g_free(advice->change);
    g_free(advice->file);
    g_free(advice->loop);
    g_free(advice->with);
    g_free(advice);
}

GPtrArray *ub_advice_list_new(void) {
    return g_ptr_array_new_with_free_func(free_advice);
}

UbDiagnosis *ub_diagnosis_new(void) {
    UbDiagnosis *diagnosis = g_new(UbDiagnosis, 1);
    *diagnosis = (UbDiagnosis){
        .instructions = NAN,
        .float_operations = NAN,
        .chain_cycles = NAN,
        .divider_cycles = NAN,
        .forwarding_stalls = NAN,
        .iterations = NAN,
        .balance = NAN,
        .balance_after_jam = NAN,
        .local_accesses = NAN,
        .small_accesses = NAN,
        .arrays = g_ptr_array_new_with_free_func(free_array),
        .advice = ub_advice_list_new(),
    };
    for (int trial = 0; trial < UB_TRIAL_COUNT; trial++)
        diagnosis->trials[trial] = NAN;
    return diagnosis;
}

void ub_diagnosis_free(UbDiagnosis *diagnosis) {
    if (!diagnosis)
        return;
    g_ptr_array_unref(diagnosis->arrays);
    g_ptr_array_unref(diagnosis->advice);
    g_free(diagnosis->compiler);
    g_free(diagnosis->vectoriser_remark);
    g_free(diagnosis);
}

UbArrayResult *ub_diagnosis_add_array(UbDiagnosis *diagnosis) {
    UbArrayResult *array = g_new(UbArrayResult, 1);
    *array = (UbArrayResult){.storage = g_array_new(false, false, sizeof(UbStorage)),
                             .stride = NAN,
                             .outer_stride = NAN,
                             .footprint = NAN,
                             .line_use = NAN,
                             .new_lines = NAN,
                             .new_pages = NAN,
                             .set_share = NAN,
                             .stall_seconds = NAN,
                             .sharing_seconds = NAN,
                             .stall_share = NAN};
    g_ptr_array_add(diagnosis->arrays, array);
    return array;
}

UbAdvice *ub_advice_list_add(GPtrArray *list) {
    UbAdvice *advice = g_new(UbAdvice, 1);
    *advice = (UbAdvice){.most_gain = NAN};
    g_ptr_array_add(list, advice);
    return advice;
}
