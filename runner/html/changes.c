#include "runner/html/changes.h"

#include "runner/html/loop.h"
#include "runner/html/markup.h"
#include "runner/judge/advice.h"
#include "runner/judge/judge.h"
#include "runner/report/why_text.h"
#include "runner/result/derived.h"

typedef struct {
    double gain;
    const char *kind, *text;
    UbCallFrame place;
    const UbLoopResult *loop; /* NULL for the page faults */
} Change;

static const UbLoopResult *find_loop(const GPtrArray *shown, const char *id) {
    for (guint i = 0; id && i < shown->len; i++)
        if (g_strcmp0(((const UbLoopResult *)shown->pdata[i])->id, id) == 0)
            return shown->pdata[i];
    return NULL;
}

static void list_advice(const UbResult *result, const GPtrArray *shown, GArray *changes) {
    for (guint i = 0; i < result->advice->len; i++) {
        const UbAdvice *advice = result->advice->pdata[i];
        Change change = {advice->most_gain,
                         advice->kind,
                         ub_text_or(advice->change, advice->text),
                         {advice->loop, advice->file, .line = advice->line},
                         find_loop(shown, advice->loop)};
        g_array_append_val(changes, change);
    }
}

static int by_falling_gain(const void *one, const void *other) {
    return ub_compare_falling(((const Change *)one)->gain, ((const Change *)other)->gain);
}

static void list_verdicts(const UbResult *result, const GPtrArray *shown, GArray *changes) {
    Change keeping = {ub_gain_of_saving(result, ub_refault_seconds(result)), UB_KEEP_MEMORY,
                      .text = "keep freed memory: --why names the allocations and the setting."};
    g_array_append_vals(changes, &keeping, keeping.gain >= UB_LEAST_GAIN);
    for (guint i = 0; i < shown->len; i++) {
        const UbLoopResult *loop = shown->pdata[i];
        const UbCallFrame *caller = ub_called_from(loop);
        Change change = {ub_gain_of_saving(result, loop->gain_seconds), "locality",
                         ub_verdict_advice(loop->verdict),
                         caller ? *caller : (UbCallFrame){loop->id, loop->file, .line = loop->line},
                         loop};
        g_array_append_vals(changes, &change,
                            loop->verdict == UB_VERDICT_MEMORY ||
                                loop->verdict == UB_VERDICT_MIXED);
    }
    g_array_sort(changes, by_falling_gain);
}

static void append_change(GString *out, const UbResult *result, const GPtrArray *shown,
                          const Change *change) {
    g_autofree char *anchor = change->loop ? ub_anchor_of_loop(shown, change->loop) : NULL;
    g_autofree char *link =
        g_strdup_printf("a class='name' href='#%s'", anchor                    ? anchor
                                                     : result->advice->len > 0 ? "faults"
                                                                               : "loops");
    g_autofree char *place = change->place.file || change->place.function
                                 ? ub_format_frame_place(&change->place)
                                 : g_strdup("page faults");
    g_string_append_printf(out, "<li><div><strong>%s</strong> ", ub_figure(change->gain, "×").text);
    ub_append_element(out, "b", "%s", ub_text_or(change->kind, "?"));
    g_string_append_c(out, ' ');
    ub_append_element(out, link, "%s", place);
    g_string_append(out, "</div>");
    ub_append_element(out, "p", "%s", ub_text_or(change->text, "?"));
    g_string_append(out, "</li>\n");
}

void ub_append_changes(GString *out, const UbResult *result, const GPtrArray *shown) {
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(Change));
    list_advice(result, shown, changes);
    if (changes->len == 0)
        list_verdicts(result, shown, changes);
    if (changes->len == 0)
        return;
    g_string_append(out, "<div id='changes'><p class='lead'><b>What to do</b>, with what the whole "
                         "program can gain</p>\n<ol>\n");
    for (guint i = 0; i < MIN(changes->len, UB_FIRST_CHANGES); i++)
        append_change(out, result, shown, &g_array_index(changes, Change, i));
    g_string_append(out, "</ol></div>\n");
}
