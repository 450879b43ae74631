/* The whole program's advice: the best for each loop, by what the program would gain. */
#include <math.h>

#include "runner/judge/advice.h"
#include "runner/result/derived.h"
#include "ubound/backports.h"

enum { MOST_ADVICE = 10 };

static const double least_program_gain = 1.01;

/* Page faults are cured for all loops at once. */
static const UbAdvice *best_of_loop(const UbLoopResult *loop) {
    for (guint i = 0; loop->diagnosis && i < loop->diagnosis->advice->len; i++) {
        const UbAdvice *advice = loop->diagnosis->advice->pdata[i];
        if (!g_str_equal(advice->kind, UB_KEEP_MEMORY))
            return advice->change && advice->most_gain > 1 ? advice : NULL;
    }
    return NULL;
}

double ub_seconds_to_save(const UbLoopResult *loop) {
    const UbAdvice *advice = best_of_loop(loop);
    return advice ? loop->seconds * (1 - 1 / advice->most_gain) : 0;
}

/* Two loops that would be fused with each other are one change, which the hotter one lists. */
static double seconds_saved_by(const UbResult *result, guint index) {
    const UbLoopResult *loop = result->loops->pdata[index];
    const UbAdvice *own = best_of_loop(loop);
    for (guint i = 0; own && own->with && i < result->loops->len; i++) {
        const UbLoopResult *other = result->loops->pdata[i];
        const UbAdvice *theirs = best_of_loop(other);
        if (theirs && g_str_equal(other->id, own->with) && g_strcmp0(theirs->with, loop->id) == 0)
            return i < index ? 0 : ub_seconds_to_save(loop) + ub_seconds_to_save(other);
    }
    return ub_seconds_to_save(loop);
}

static void add_advice_of_loop(UbResult *result, guint index) {
    const UbLoopResult *loop = result->loops->pdata[index];
    const UbAdvice *own = best_of_loop(loop);
    double gain = ub_gain_of_saving(result, seconds_saved_by(result, index));
    if (!own || !(gain >= least_program_gain))
        return;
    UbAdvice *advice = ub_advice_list_add(result->advice);
    *advice = (UbAdvice){.kind = g_strdup(own->kind),
                         .change = g_strdup(own->change),
                         .file = g_strdup(own->file),
                         .line = own->line,
                         .loop = g_strdup(loop->id),
                         .with = g_strdup(own->with),
                         .most_gain = gain,
                         .is_timed = own->is_timed};
    ub_write_advice_text(advice, loop, " overall");
}

static void add_keeping(UbResult *result) {
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    for (guint i = 0; i < result->loops->len; i++)
        ub_ptr_array_extend(sources,
                            ((const UbLoopResult *)result->loops->pdata[i])->fault_sources);
    double gain = ub_gain_of_saving(result, ub_refault_seconds(result));
    if (sources->len == 0 || !(gain >= UB_LEAST_GAIN))
        return;
    UbAdvice *advice = ub_advice_list_add(result->advice);
    advice->kind = g_strdup(UB_KEEP_MEMORY);
    advice->change = ub_describe_keeping(result, sources);
    advice->most_gain = gain;
    ub_place_advice(advice, ub_place_of_keeping(sources));
    ub_write_advice_text(advice, NULL, " overall");
}

void ub_advise_on_program(UbResult *result) {
    g_ptr_array_set_size(result->advice, 0);
    add_keeping(result);
    for (guint i = 0; i < result->loops->len; i++)
        add_advice_of_loop(result, i);
    ub_sort_advice(result->advice, MOST_ADVICE);
}
