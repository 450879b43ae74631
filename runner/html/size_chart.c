#include "runner/html/size_chart.h"

#include <math.h>

#include "runner/html/markup.h"
#include "runner/html/plot.h"
#include "runner/html/table.h"
#include "runner/judge/judge.h"
#include "runner/report/terminal.h"

enum { CHARTS_A_PAGE = 12, AXIS_COLUMNS = 30 };

/* Factors of empty room around the points. */
static const double x_margin = 1.15, y_margin = 1.12;

/* An interval or a fit that reaches further from the estimates is cut off. */
static const double widest_reach = 2;

/* Always in view, so that each verdict has a band. */
static const UbRange least_headrooms = {0.9, 2};

static bool is_drawn(const UbSizePoint *point) {
    return ub_is_plottable(point->size) && ub_is_plottable(point->headroom.estimate);
}

static guint length_of(const GArray *array) {
    return array ? array->len : 0;
}

/* Returns false if there is no point to draw. */
static bool choose_ranges(UbPlot *plot, const UbSizeChart *chart) {
    UbRange x = UB_EMPTY_RANGE, y = least_headrooms;
    for (guint i = 0; i < chart->points->len; i++) {
        const UbSizePoint *point = &g_array_index(chart->points, UbSizePoint, i);
        UbInterval headroom = point->headroom;
        if (!is_drawn(point))
            continue;
        ub_widen_range(&x, point->size);
        ub_widen_range(&y, headroom.estimate);
        if (headroom.low < headroom.high) {
            ub_widen_range(&y, fmax(headroom.low, headroom.estimate / widest_reach));
            ub_widen_range(&y, fmin(headroom.high, headroom.estimate * widest_reach));
        }
    }
    UbRange near = {y.low / widest_reach, y.high * widest_reach};
    for (guint i = 0; i < length_of(chart->curve); i++) {
        UbCurvePoint point = g_array_index(chart->curve, UbCurvePoint, i);
        if (ub_is_within(x, point.size) && ub_is_within(near, point.headroom))
            ub_widen_range(&y, point.headroom);
    }
    plot->x = (UbRange){x.low / x_margin, x.high * x_margin};
    plot->y = (UbRange){y.low / y_margin, y.high * y_margin};
    return x.high > 0;
}

static void draw_thresholds(UbPlot *plot) {
    UbBox area = plot->area;
    double upper = ub_plot_spot(plot, plot->x.low, UB_MEMORY_LIMIT).y;
    double lower = ub_plot_spot(plot, plot->x.low, UB_CPU_LIMIT).y;
    g_string_append_printf(plot->out, "<path class='band' d='M%g %.1fH%gV%.1fH%gz'/>", area.left,
                           upper, area.right, lower, area.left);
    ub_draw_margin_label(plot, "zone mixed", (upper + lower) / 2, "mixed");
    ub_draw_margin_label(plot, "zone memory", (area.top + upper) / 2, "memory");
    ub_draw_margin_label(plot, "zone cpu", (lower + area.bottom) / 2, "cpu");
}

static void draw_upright(const UbPlot *plot, const char *style, double size) {
    ub_draw_line(plot, style, ub_plot_spot(plot, size, plot->y.low),
                 ub_plot_spot(plot, size, plot->y.high));
}

static void draw_boundaries(UbPlot *plot, const UbSizeChart *chart) {
    for (guint i = 0; i < length_of(chart->changes); i++)
        if (ub_is_within(plot->x, g_array_index(chart->changes, double, i)))
            draw_upright(plot, "change", g_array_index(chart->changes, double, i));
    for (int level = 0; level < UB_LEVEL_MEMORY; level++) {
        if (!ub_is_within(plot->x, chart->fills[level]))
            continue;
        g_autofree char *name = g_strdup_printf("L%d", level + 1);
        UbSpot top = ub_plot_spot(plot, chart->fills[level], plot->y.high);
        draw_upright(plot, "cache", chart->fills[level]);
        ub_draw_label(plot, "cache-name", (UbSpot){top.x, top.y - UB_LABEL_HEIGHT / 2.0 - 1}, name);
    }
}

static void draw_curve(const UbPlot *plot, const GArray *curve) {
    g_autoptr(GString) path = g_string_new(NULL);
    bool is_pen_down = false;
    for (guint i = 0; i < length_of(curve); i++) {
        UbCurvePoint point = g_array_index(curve, UbCurvePoint, i);
        UbSpot spot = ub_plot_spot(plot, point.size, point.headroom);
        bool is_in_view =
            ub_is_within(plot->x, point.size) && ub_is_within(plot->y, point.headroom);
        if (is_in_view)
            g_string_append_printf(path, "%c%.1f %.1f", is_pen_down ? 'L' : 'M', spot.x, spot.y);
        is_pen_down = is_in_view;
    }
    if (path->len > 0)
        g_string_append_printf(plot->out, "<path class='fit' d='%s'/>", path->str);
}

static void draw_point(const UbPlot *plot, const UbSizePoint *point) {
    UbInterval headroom = point->headroom;
    g_autofree char *tip =
        g_strdup_printf("%.12g: %s (%s–%s)", point->size, ub_figure(headroom.estimate, "×").text,
                        ub_figure(headroom.low, "").text, ub_figure(headroom.high, "").text);
    if (headroom.low < headroom.high)
        ub_draw_line(plot, "whisker", ub_plot_spot(plot, point->size, headroom.low),
                     ub_plot_spot(plot, point->size, headroom.high));
    ub_draw_marker(plot, ub_plot_spot(plot, point->size, headroom.estimate), point->verdict, false,
                   tip);
}

/* At the sizes that were run: round numbers might all miss a narrow range. */
static void draw_size_ticks(UbPlot *plot, const GArray *points) {
    for (guint i = 0; i < points->len; i++) {
        const UbSizePoint *point = &g_array_index(points, UbSizePoint, i);
        g_autofree char *text = g_strdup_printf("%.8g", point->size);
        if (is_drawn(point))
            ub_draw_x_tick(plot, point->size, text);
    }
}

static void draw_chart(UbPlot *plot, const UbSizeChart *chart) {
    g_autofree char *axis = ub_fit_text(ub_text_or(chart->axis, "?"), AXIS_COLUMNS);
    ub_begin_plot(plot, axis, "Headroom (×)");
    draw_thresholds(plot);
    draw_size_ticks(plot, chart->points);
    ub_draw_y_ticks(plot);
    draw_boundaries(plot, chart);
    draw_curve(plot, chart->curve);
    for (guint i = 0; i < chart->points->len; i++)
        if (is_drawn(&g_array_index(chart->points, UbSizePoint, i)))
            draw_point(plot, &g_array_index(chart->points, UbSizePoint, i));
    ub_end_plot(plot);
}

/* The caches are named here too, since their marks may be out of view. */
static void append_fills(GString *out, const UbSizeChart *chart) {
    g_autoptr(GString) fills = g_string_new(NULL);
    for (int level = 0; level < UB_LEVEL_MEMORY; level++)
        if (ub_is_plottable(chart->fills[level]))
            g_string_append_printf(fills, "%sL%d at %s", fills->len > 0 ? ", " : "", level + 1,
                                   ub_figure(chart->fills[level], "").text);
    if (fills->len > 0)
        ub_append_element(out, "div", "The data fills %s", fills->str);
}

static void append_chart(GString *out, const UbSizeChart *chart) {
    UbPlot plot = {out, .size = {380, 250}, .area = {52, 18, 326, 206}};
    g_string_append(out, "<figure class='entry size-chart'><h3>");
    ub_append_element(out, "span", "%s ", ub_text_or(chart->benchmark, "?"));
    ub_append_element(out, "code", "%s", ub_text_or(chart->function, "?"));
    g_string_append(out, "</h3>");
    ub_append_element(out, "small", "%s", ub_text_or(chart->setting, ""));
    if (choose_ranges(&plot, chart))
        draw_chart(&plot, chart);
    else
        g_string_append(out, "<p class='note'>No size has a headroom to draw.</p>");
    g_string_append(out, "<figcaption>");
    ub_append_element(out, "div", "Fit: %s", ub_text_or(chart->formula, "none"));
    append_fills(out, chart);
    g_string_append(out, "</figcaption></figure>\n");
}

static void append_legend(GString *out) {
    g_string_append(out, "<ul class='legend'>");
    ub_append_marker_keys(out, (const bool[UB_VERDICT_COUNT]){true, true, true, true});
    g_string_append_printf(out,
                           "<li><i class='key whisker'></i>95%% interval</li>"
                           "<li><i class='key band'></i>thresholds: %g to %g</li>"
                           "<li><i class='key fit'></i>fit</li>"
                           "<li><i class='key change'></i>its constants change</li>"
                           "<li><i class='key cache'></i>the data fills a cache</li></ul>\n",
                           UB_CPU_LIMIT, UB_MEMORY_LIMIT);
}

void ub_append_size_section(GString *out, const GPtrArray *charts) {
    ub_begin_section(out, "sizes", "Headroom against size");
    if (charts->len == 0) {
        g_string_append(out, "<p class='note'>No chart: that takes a loop with a headroom at two "
                             "or more values of a numeric axis.</p>\n</section>\n");
        return;
    }
    append_legend(out);
    ub_begin_filtered(out, "charts", CHARTS_A_PAGE);
    g_string_append(out, "<div class='charts'>\n");
    for (guint i = 0; i < charts->len; i++)
        append_chart(out, charts->pdata[i]);
    g_string_append(out, "</div></div>\n</section>\n");
}
