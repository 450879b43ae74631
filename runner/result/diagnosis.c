#include "ubound/diagnosis.h"

#include <math.h>

static void free_array(void *record) {
    UbArrayResult *array = record;
    g_free(array->name);
    g_free(array->file);
    g_free(array->shares_sets_with);
    g_free(array->shares_lines_with);
    g_free(array);
}

static void free_advice(void *record) {
    g_free(((UbAdvice *)record)->kind);
    g_free(((UbAdvice *)record)->text);
    g_free(record);
}

UbDiagnosis *ub_diagnosis_new(void) {
    UbDiagnosis *diagnosis = g_new(UbDiagnosis, 1);
    *diagnosis = (UbDiagnosis){
        .instructions = NAN,
        .float_operations = NAN,
        .chain_cycles = NAN,
        .divider_cycles = NAN,
        .iterations = NAN,
        .balance = NAN,
        .balance_after_jam = NAN,
        .local_accesses = NAN,
        .small_accesses = NAN,
        .arrays = g_ptr_array_new_with_free_func(free_array),
        .advice = g_ptr_array_new_with_free_func(free_advice),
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
    g_free(diagnosis);
}

UbArrayResult *ub_diagnosis_add_array(UbDiagnosis *diagnosis) {
    UbArrayResult *array = g_new(UbArrayResult, 1);
    *array = (UbArrayResult){.stride = NAN,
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

UbAdvice *ub_diagnosis_add_advice(UbDiagnosis *diagnosis) {
    UbAdvice *advice = g_new(UbAdvice, 1);
    *advice = (UbAdvice){.most_gain = NAN};
    g_ptr_array_add(diagnosis->advice, advice);
    return advice;
}
