#include "runner/html/timeline.h"

#include <math.h>

#include "runner/html/loop.h"
#include "runner/html/markup.h"
#include "runner/result/derived.h"
#include "runner/result/names.h"

enum { MOST_LANES = 12, PERCENT = 100 };

static double highest(const GArray *timeline) {
    double most = 0;
    for (guint i = 0; timeline && i < timeline->len; i++)
        most = fmax(most, g_array_index(timeline, double, i));
    return most;
}

/* By their busiest moment, so that a short phase has a lane too. */
static int highest_first(const void *one, const void *other) {
    return ub_compare_falling(highest((*(UbLoopResult *const *)one)->timeline),
                              highest((*(UbLoopResult *const *)other)->timeline));
}

/* Loops of one phase stay in the order that they had. */
static int earliest_first(const void *one, const void *other) {
    enum { STEPS_OF_PHASE = UB_TIMELINE_STEPS / 10 };
    return ub_compare_falling(
        round(ub_mean_step((*(UbLoopResult *const *)other)->timeline) / STEPS_OF_PHASE),
        round(ub_mean_step((*(UbLoopResult *const *)one)->timeline) / STEPS_OF_PHASE));
}

static void append_columns(GString *out, const GArray *timeline, const char *style, double top) {
    g_string_append_printf(out,
                           "<svg class='lane %s' viewBox='0 0 %u %d' preserveAspectRatio='none' "
                           "aria-hidden='true'><path d='M0 %d",
                           style, timeline->len, PERCENT, PERCENT);
    for (guint i = 0; i < timeline->len; i++)
        g_string_append_printf(
            out, "V%.0fh1", PERCENT - ub_percent_within(g_array_index(timeline, double, i), top));
    g_string_append_printf(out, "V%dz'/></svg>", PERCENT);
}

static void append_lane(GString *out, const GPtrArray *shown, const UbLoopResult *loop,
                        double top) {
    g_autofree char *anchor = ub_anchor_of_loop(shown, loop);
    g_string_append(out, "<div>");
    ub_append_loop_title(out, loop, anchor);
    g_string_append_printf(out, "</div><a href='#%s' tabindex='-1' aria-hidden='true'>", anchor);
    append_columns(out, loop->timeline, ub_verdict_names[loop->verdict], top);
    g_string_append(out, "</a>\n");
}

static void append_plain_lane(GString *out, const char *name, const GArray *timeline,
                              const char *style, double top) {
    if (!timeline || highest(timeline) == 0)
        return;
    g_string_append_printf(out, "<div class='place'>%s</div>", name);
    append_columns(out, timeline, style, top);
}

void ub_append_timeline_section(GString *out, const UbResult *result, const GPtrArray *shown) {
    g_autoptr(GPtrArray) lanes = g_ptr_array_new();
    for (guint i = 0; i < shown->len; i++)
        if (highest(((const UbLoopResult *)shown->pdata[i])->timeline) > 0)
            g_ptr_array_add(lanes, shown->pdata[i]);
    if (lanes->len == 0)
        return;
    g_ptr_array_sort(lanes, highest_first);
    g_ptr_array_set_size(lanes, (int)MIN(lanes->len, MOST_LANES));
    g_autoptr(GArray) others = NULL;
    for (guint i = 0; i < result->loops->len; i++)
        if (!g_ptr_array_find(lanes, result->loops->pdata[i], NULL))
            ub_add_timeline(&others, ((const UbLoopResult *)result->loops->pdata[i])->timeline, 1);
    double top = fmax(highest(((const UbLoopResult *)lanes->pdata[0])->timeline),
                      fmax(highest(others), highest(result->kernel_timeline)));
    g_ptr_array_sort(lanes, earliest_first);
    ub_begin_section(out, "timeline", "Timeline");
    g_string_append(out, "<figure class='lanes'>\n");
    for (guint i = 0; i < lanes->len; i++)
        append_lane(out, shown, lanes->pdata[i], top);
    append_plain_lane(out, "other loops", others, "outside", top);
    append_plain_lane(out, "kernel", result->kernel_timeline, "kernel", top);
    g_string_append_printf(out,
                           "<figcaption><span>start</span><span>height is CPU "
                           "time</span><span>%s</span></figcaption></figure>\n</section>\n",
                           ub_seconds_figure(result->programs[UB_ORIGINAL].wall_seconds).text);
}
