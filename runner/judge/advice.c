#include "runner/judge/advice.h"

#include <math.h>

#include "runner/result/derived.h"

enum { MOST_ADVICE = 4 };

void ub_place_advice(UbAdvice *advice, const UbCallFrame *place) {
    if (!advice || !place || !place->file)
        return;
    g_free(advice->file);
    advice->file = g_strdup(place->file);
    advice->line = place->line;
}

UbAdvice *ub_add_advice(const UbLoopResult *loop, const UbArrayResult *array, const char *kind,
                        UbGain gain, const char *format, ...) {
    if (gain.factor < UB_LEAST_GAIN)
        return NULL;
    bool is_known = isfinite(gain.factor);
    UbAdvice *advice = ub_advice_list_add(loop->diagnosis->advice);
    va_list arguments;
    va_start(arguments, format);
    *advice = (UbAdvice){.kind = g_strdup(kind),
                         .change = g_strdup_vprintf(format, arguments),
                         .most_gain = is_known ? gain.factor : NAN,
                         .is_timed = is_known && gain.is_timed};
    va_end(arguments);
    ub_place_advice(advice, &(UbCallFrame){.file = loop->file, .line = loop->line});
    if (array && array->line > 0)
        ub_place_advice(advice, &(UbCallFrame){.file = array->file, .line = array->line});
    ub_place_advice(advice, ub_called_from(loop));
    return advice;
}

/* A function without a symbol is named after its address, which says less than its library. */
static void append_callee(GString *text, const UbLoopResult *loop) {
    const char *function = loop->callee ? loop->callee : loop->function;
    bool is_nameless = loop->object && g_str_has_prefix(function, "sub_");
    g_autofree char *library = is_nameless ? g_path_get_basename(loop->object) : NULL;
    g_string_append_printf(text, ", in its call %s %s", library ? "into" : "of",
                           library ? library : function);
}

void ub_write_advice_text(UbAdvice *advice, const UbLoopResult *loop, const char *whose) {
    GString *text = g_string_new(NULL);
    g_autofree char *place = ub_format_frame_place(
        &(UbCallFrame){loop ? loop->id : "the program", advice->file, .line = advice->line});
    g_string_append(text, place);
    if (loop && advice->file && ub_called_from(loop) && !g_str_equal(advice->kind, UB_KEEP_MEMORY))
        append_callee(text, loop);
    g_string_append_printf(text, ": %s", advice->change);
    bool is_ceiling = loop && !loop->partial && !g_str_equal(advice->kind, UB_KEEP_MEMORY);
    if (isfinite(advice->most_gain))
        g_string_append_printf(text, " Gains %s %.*fx%s (%s).", is_ceiling ? "at most" : "about",
                               1 + (*whose != '\0'), advice->most_gain, whose,
                               advice->is_timed ? "timed" : "model");
    g_free(advice->text);
    advice->text = g_string_free(text, false);
}

/* The sort is stable, so ties stay in the order of the rules. */
static int best_first(const void *one, const void *other) {
    double a = fmax((*(UbAdvice *const *)one)->most_gain, 0);
    double b = fmax((*(UbAdvice *const *)other)->most_gain, 0);
    return (a < b) - (a > b);
}

void ub_sort_advice(GPtrArray *list, guint most) {
    g_ptr_array_sort(list, best_first);
    g_ptr_array_set_size(list, (int)MIN(list->len, most));
}

void ub_advise(const UbResult *result, const UbLoopResult *loop) {
    GPtrArray *advice = loop->diagnosis->advice;
    g_ptr_array_set_size(advice, 0);
    UbLimit limit = loop->diagnosis->limit;
    bool is_judged = loop->verdict != UB_VERDICT_UNKNOWN;
    ub_advise_on_parallelism(loop, result->machine);
    ub_advise_on_faults(result, loop);
    if (is_judged && loop->verdict != UB_VERDICT_CPU && limit != UB_LIMIT_SHARING &&
        limit != UB_LIMIT_UNKNOWN)
        ub_advise_on_locality(result, loop);
    if (is_judged)
        ub_advise_on_core(loop, result->machine);
    ub_sort_advice(advice, MOST_ADVICE);
    for (guint i = 0; i < advice->len; i++)
        ub_write_advice_text(advice->pdata[i], loop, "");
}
