#include "runner/judge/advice.h"

#include <math.h>

enum { MOST_ADVICE = 4 };

/* Less is not worth a change to the source. */
static const double least_gain = 1.05;

static void append_place(GString *text, const UbLoopResult *loop, const UbArrayResult *array) {
    bool is_at_array = array && array->file && array->line > 0;
    const char *path = is_at_array ? array->file : loop->file;
    if (!path) {
        g_string_append_printf(text, "%s: ", loop->id);
        return;
    }
    g_autofree char *file = g_path_get_basename(path);
    g_string_append_printf(text, "%s:%d: ", file, is_at_array ? array->line : loop->line);
}

void ub_add_advice(const UbLoopResult *loop, const UbArrayResult *array, const char *kind,
                   UbGain gain, const char *format, ...) {
    if (gain.factor < least_gain)
        return;
    GString *text = g_string_new(NULL);
    append_place(text, loop, array);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    bool is_known = isfinite(gain.factor);
    if (is_known)
        g_string_append_printf(text, " Gains %s %.1fx (%s).", loop->partial ? "about" : "at most",
                               gain.factor, gain.is_timed ? "timed" : "model");
    UbAdvice *advice = ub_diagnosis_add_advice(loop->diagnosis);
    *advice = (UbAdvice){.kind = g_strdup(kind),
                         .text = g_string_free(text, false),
                         .most_gain = is_known ? gain.factor : NAN,
                         .is_timed = is_known && gain.is_timed};
}

/* The sort is stable, so ties stay in the order of the rules. */
static int best_first(const void *one, const void *other) {
    double a = fmax((*(UbAdvice *const *)one)->most_gain, 0);
    double b = fmax((*(UbAdvice *const *)other)->most_gain, 0);
    return (a < b) - (a > b);
}

void ub_advise(const UbLoopResult *loop, const UbMachine *machine) {
    GPtrArray *advice = loop->diagnosis->advice;
    g_ptr_array_set_size(advice, 0);
    UbLimit limit = loop->diagnosis->limit;
    bool is_judged = loop->verdict != UB_VERDICT_UNKNOWN;
    ub_advise_on_parallelism(loop, machine);
    if (is_judged && loop->verdict != UB_VERDICT_CPU && limit != UB_LIMIT_SHARING &&
        limit != UB_LIMIT_UNKNOWN)
        ub_advise_on_locality(loop, machine);
    if (is_judged)
        ub_advise_on_core(loop, machine);
    g_ptr_array_sort(advice, best_first);
    if (advice->len > MOST_ADVICE)
        g_ptr_array_set_size(advice, MOST_ADVICE);
}
