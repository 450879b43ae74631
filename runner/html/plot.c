#include "runner/html/plot.h"

#include <math.h>

#include "runner/html/markup.h"
#include "runner/report/terminal.h"
#include "runner/result/names.h"

enum { GAP = 6, MARKER_REACH = 6, MOST_MARGIN_SHIFT = 60 };
enum { MOST_DECADE_TICKS = 8, MOST_FINE_DECADES = 3 };

/* Of the monospace font that html.css gives to labels. */
static const double column_width = 6.7;

/* Within these, no product or ratio of a few values overflows. */
static const double least_plottable = 1e-30, most_plottable = 1e30;

/* Paths from a marker's centre. */
static const char *const marker_shapes[UB_VERDICT_COUNT] = {
    [UB_VERDICT_UNKNOWN] = "m0-5l5 9h-10z",
    [UB_VERDICT_CPU] = "m-4-4h8v8h-8z",
    [UB_VERDICT_MIXED] = "m0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z",
    [UB_VERDICT_MEMORY] = "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z",
};

bool ub_is_plottable(double value) {
    return value >= least_plottable && value <= most_plottable;
}

void ub_widen_range(UbRange *range, double value) {
    if (ub_is_plottable(value))
        *range = (UbRange){fmin(range->low, value), fmax(range->high, value)};
}

bool ub_is_within(UbRange range, double value) {
    return value >= range.low && value <= range.high;
}

void ub_begin_plot(UbPlot *plot, const char *x_title, const char *y_title) {
    GString *out = plot->out;
    UbBox area = plot->area;
    plot->taken = g_array_new(false, false, sizeof(UbBox));
    g_string_append_printf(out, "<svg class='plot' viewBox='0 0 %g %g' role='img' aria-label='",
                           plot->size.x, plot->size.y);
    g_autofree char *description = g_strconcat(y_title, " against ", x_title, NULL);
    ub_append_text(out, description);
    g_string_append_printf(out, "'>\n<path class='axes' d='M%g %gV%gH%g'/>", area.left, area.top,
                           area.bottom, area.right);
    g_autofree char *below = g_strdup_printf("text class='title' x='%g' y='%g'",
                                             (area.left + area.right) / 2, plot->size.y - GAP - 2);
    g_autofree char *beside =
        g_strdup_printf("text class='title' transform='translate(%d %g) rotate(-90)'", GAP + 2,
                        (area.top + area.bottom) / 2);
    ub_append_element(out, below, "%s", x_title);
    ub_append_element(out, beside, "%s", y_title);
}

void ub_end_plot(UbPlot *plot) {
    g_string_append(plot->out, "</svg>\n");
    g_clear_pointer(&plot->taken, g_array_unref);
}

static double fraction_of(UbRange range, double value) {
    return fmin(fmax(log(value / range.low) / log(range.high / range.low), 0), 1);
}

UbSpot ub_plot_spot(const UbPlot *plot, double x, double y) {
    UbBox area = plot->area;
    return (UbSpot){area.left + (area.right - area.left) * fraction_of(plot->x, x),
                    area.bottom - (area.bottom - area.top) * fraction_of(plot->y, y)};
}

void ub_draw_line(const UbPlot *plot, const char *style, UbSpot from, UbSpot to) {
    g_string_append_printf(plot->out, "<path class='%s' d='M%.1f %.1fL%.1f %.1f'/>", style, from.x,
                           from.y, to.x, to.y);
}

void ub_draw_marker(const UbPlot *plot, UbSpot spot, UbVerdict verdict, bool is_hollow,
                    const char *tip) {
    g_string_append_printf(plot->out, "<path class='marker %s%s' d='M%.1f %.1f%s'>",
                           ub_verdict_names[verdict], is_hollow ? " hollow" : "", spot.x, spot.y,
                           marker_shapes[verdict]);
    if (tip)
        ub_append_element(plot->out, "title", "%s", tip);
    g_string_append(plot->out, "</path>\n");
}

void ub_append_marker_keys(GString *out, const bool is_used[UB_VERDICT_COUNT]) {
    for (int verdict = UB_VERDICT_COUNT - 1; verdict >= 0; verdict--) {
        if (!is_used[verdict])
            continue;
        g_string_append(out, "<li><svg width='12' height='12' aria-hidden='true'>");
        ub_draw_marker(&(UbPlot){.out = out}, (UbSpot){MARKER_REACH, MARKER_REACH}, verdict, false,
                       NULL);
        g_string_append_printf(out, "</svg>%s</li>", ub_verdict_names[verdict]);
    }
}

double ub_label_width(const char *text) {
    g_autofree char *printable = ub_printable(text);
    return column_width * ub_text_width(printable);
}

static UbBox box_around(UbSpot centre, double width, double height) {
    return (UbBox){centre.x - width / 2, centre.y - height / 2, centre.x + width / 2,
                   centre.y + height / 2};
}

static bool holds(UbBox outer, UbBox inner) {
    return inner.left >= outer.left && inner.right <= outer.right && inner.top >= outer.top &&
           inner.bottom <= outer.bottom;
}

static bool is_free(const UbPlot *plot, UbBox box) {
    for (guint i = 0; i < plot->taken->len; i++) {
        UbBox taken = g_array_index(plot->taken, UbBox, i);
        if (box.left < taken.right && taken.left < box.right && box.top < taken.bottom &&
            taken.top < box.bottom)
            return false;
    }
    return true;
}

void ub_reserve_spot(UbPlot *plot, UbSpot spot) {
    UbBox box = box_around(spot, 2 * MARKER_REACH, 2 * MARKER_REACH);
    g_array_append_val(plot->taken, box);
}

bool ub_is_spot_free(const UbPlot *plot, UbSpot spot) {
    UbBox box = box_around(spot, 2 * MARKER_REACH, 2 * MARKER_REACH);
    return holds(plot->area, box) && is_free(plot, box);
}

static bool draw_label_within(UbPlot *plot, UbBox room, const char *style, UbSpot centre,
                              const char *text) {
    UbBox box = box_around(centre, ub_label_width(text) + GAP, UB_LABEL_HEIGHT);
    if (!holds(room, box) || !is_free(plot, box))
        return false;
    g_array_append_val(plot->taken, box);
    g_autofree char *tag =
        g_strdup_printf("text class='%s' x='%.1f' y='%.1f'", style, centre.x, centre.y);
    ub_append_element(plot->out, tag, "%s", text);
    return true;
}

bool ub_draw_label(UbPlot *plot, const char *style, UbSpot centre, const char *text) {
    return draw_label_within(plot, (UbBox){0, 0, plot->size.x, plot->size.y}, style, centre, text);
}

void ub_draw_label_beside(UbPlot *plot, const char *style, UbSpot marker, const char *text) {
    static const UbSpot directions[] = {{1, 0}, {-1, 0}, {0, 1},  {0, -1},
                                        {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
    UbSpot reach = {(ub_label_width(text) + GAP) / 2 + MARKER_REACH + 1,
                    UB_LABEL_HEIGHT / 2.0 + MARKER_REACH + 1};
    for (size_t i = 0; i < G_N_ELEMENTS(directions); i++) {
        UbSpot centre = {marker.x + directions[i].x * reach.x,
                         marker.y + directions[i].y * reach.y};
        if (draw_label_within(plot, plot->area, style, centre, text))
            return;
    }
}

void ub_draw_margin_label(UbPlot *plot, const char *style, double y, const char *text) {
    double x = plot->area.right + GAP + ub_label_width(text) / 2;
    for (int shift = 0; shift <= MOST_MARGIN_SHIFT; shift++)
        if (ub_draw_label(plot, style, (UbSpot){x, y + shift}, text) ||
            ub_draw_label(plot, style, (UbSpot){x, y - shift}, text))
            return;
}

void ub_draw_x_tick(UbPlot *plot, double x, const char *text) {
    UbSpot foot = ub_plot_spot(plot, x, plot->y.low);
    if (ub_draw_label(plot, "tick", (UbSpot){foot.x, foot.y + UB_LABEL_HEIGHT}, text))
        ub_draw_line(plot, "grid", foot, (UbSpot){foot.x, plot->area.top});
}

static void draw_y_tick(UbPlot *plot, double y, const char *text) {
    UbSpot start = ub_plot_spot(plot, plot->x.low, y);
    if (ub_draw_label(plot, "tick", (UbSpot){start.x - GAP - ub_label_width(text) / 2, start.y},
                      text))
        ub_draw_line(plot, "grid", start, (UbSpot){plot->area.right, start.y});
}

static void draw_round_ticks(UbPlot *plot, UbRange range,
                             void (*draw)(UbPlot *, double, const char *)) {
    static const double multiples[] = {1, 2, 5};
    double decades = log10(range.high / range.low);
    int step = 1 + (int)(decades / MOST_DECADE_TICKS);
    size_t multiple_count = decades <= MOST_FINE_DECADES ? G_N_ELEMENTS(multiples) : 1;
    for (int power = (int)floor(log10(range.low)); power <= log10(range.high); power += step)
        for (size_t i = 0; i < multiple_count; i++) {
            double value = multiples[i] * exp10(power);
            g_autofree char *text = g_strdup_printf("%g", value);
            if (ub_is_within(range, value))
                draw(plot, value, text);
        }
}

void ub_draw_x_ticks(UbPlot *plot) {
    draw_round_ticks(plot, plot->x, ub_draw_x_tick);
}

void ub_draw_y_ticks(UbPlot *plot) {
    draw_round_ticks(plot, plot->y, draw_y_tick);
}
