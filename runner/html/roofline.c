#include "runner/html/roofline.h"

#include <math.h>

#include "runner/html/figures.h"
#include "runner/html/markup.h"
#include "runner/html/plot.h"
#include "runner/report/terminal.h"

enum { LABEL_COLUMNS = 28, MOST_LABELS = 60, SCALAR_BITS = 64, SLOPE_STEP = 8 };
static const double giga = 1e9;

/* Factors of empty room around what is drawn. */
static const double x_margin = 2.5, y_margin = 1.8;

/* A wider vector gets a ceiling of its own only if it is this much faster. */
static const double distinct_ratio = 1.15;

/* All rates here are in thousands of millions a second. */
static double bandwidth_of(const UbMachine *machine, int level) {
    return machine->levels[level].bytes_per_second / giga;
}

static double peak_of(const UbMachine *machine, int width) {
    return machine->operations_per_second[width] / giga;
}

static UbRange range_of(const UbMachine *machine, double (*rate)(const UbMachine *, int),
                        int count) {
    UbRange range = UB_EMPTY_RANGE;
    for (int i = 0; machine && i < count; i++)
        ub_widen_range(&range, rate(machine, i));
    return range;
}

typedef struct {
    double intensity, rate;
    double bound_rate; /* NAN without a verdict */
} Rates;

static Rates rates_of(const UbLoopResult *loop) {
    double rate = loop->operations_per_second / giga;
    return (Rates){loop->operations_per_second / loop->bytes_per_second, rate,
                   loop->verdict == UB_VERDICT_UNKNOWN ? NAN : rate * loop->headroom.estimate};
}

bool ub_fits_roofline(const UbLoopResult *loop) {
    Rates rates = rates_of(loop);
    return ub_is_plottable(rates.intensity) && ub_is_plottable(rates.rate);
}

/* Every sloping ceiling then starts on the left axis, and meets the highest peak in view. */
static void choose_ranges(UbPlot *plot, UbRange bandwidths, UbRange peaks, const GArray *loops) {
    UbRange x = {peaks.high / bandwidths.high, peaks.high / bandwidths.low}, y = peaks;
    for (guint i = 0; i < loops->len; i++) {
        Rates rates = rates_of(g_array_index(loops, UbRooflineLoop, i).loop);
        ub_widen_range(&x, rates.intensity);
        ub_widen_range(&y, rates.rate);
        ub_widen_range(&y, rates.bound_rate);
    }
    plot->x = (UbRange){fmin(x.low, peaks.low / bandwidths.high) / x_margin, x.high * x_margin};
    plot->y = (UbRange){fmin(y.low, plot->x.low * bandwidths.low) / y_margin, y.high * y_margin};
}

static void draw_peaks(UbPlot *plot, const UbMachine *machine, UbRange bandwidths, UbRange peaks) {
    double last = 0;
    for (int width = 0; width < UB_VECTOR_WIDTHS; width++) {
        double peak = peak_of(machine, width);
        if (!ub_is_plottable(peak) || peak < last * distinct_ratio)
            continue;
        bool is_top = peak * distinct_ratio > peaks.high;
        last = is_top ? peaks.high : peak;
        UbSpot end = ub_plot_spot(plot, plot->x.high, last);
        ub_draw_line(plot, is_top ? "ceiling" : "ceiling lesser",
                     ub_plot_spot(plot, last / bandwidths.high, last), end);
        g_autofree char *name = g_strdup_printf("%d-bit", SCALAR_BITS << width);
        g_autofree char *text = g_strdup_printf("%s %s",
                                                is_top       ? "peak"
                                                : width == 0 ? "scalar"
                                                             : name,
                                                ub_figure(last, " G/s").text);
        ub_draw_margin_label(plot, "ceiling-name", end.y, text);
    }
}

/* A line along which a label may lie. */
typedef struct {
    UbSpot start;
    double angle, length;
} Slope;

static UbSpot spot_along(Slope slope, double distance) {
    return (UbSpot){slope.start.x + distance * cos(slope.angle),
                    slope.start.y + distance * sin(slope.angle)};
}

static bool draw_sloping_label(UbPlot *plot, Slope slope, int start, const char *text) {
    int end = start + (int)ub_label_width(text) + SLOPE_STEP;
    for (int distance = start; distance <= end; distance += SLOPE_STEP)
        if (!ub_is_spot_free(plot, spot_along(slope, distance)))
            return false;
    for (int distance = start; distance <= end; distance += SLOPE_STEP)
        ub_reserve_spot(plot, spot_along(slope, distance));
    UbSpot centre = spot_along(slope, (start + end - SLOPE_STEP) / 2.0);
    g_autofree char *tag =
        g_strdup_printf("text class='ceiling-name' transform='translate(%.1f %.1f) rotate(%.1f)'",
                        centre.x, centre.y, slope.angle * 180 / G_PI);
    ub_append_element(plot->out, tag, "%s", text);
    return true;
}

/* The side of a ceiling, -1 for above, on which its neighbour leaves more room. */
static int roomier_side(const UbMachine *machine, double bandwidth) {
    double above = INFINITY, below = INFINITY;
    for (int level = 0; level < UB_LEVEL_COUNT; level++) {
        double ratio = bandwidth_of(machine, level) / bandwidth;
        if (ratio > 1)
            above = fmin(above, ratio);
        else if (ratio < 1 && ratio > 0)
            below = fmin(below, 1 / ratio);
    }
    return above >= below ? -1 : 1;
}

static void draw_bandwidth(UbPlot *plot, const UbMachine *machine, UbLevel level, double peak) {
    static const char *const names[UB_LEVEL_COUNT] = {"L1", "L2", "L3", "memory"};
    double bandwidth = bandwidth_of(machine, level);
    if (!ub_is_plottable(bandwidth))
        return;
    UbSpot from = ub_plot_spot(plot, plot->x.low, plot->x.low * bandwidth);
    UbSpot to = ub_plot_spot(plot, peak / bandwidth, peak);
    ub_draw_line(plot, "ceiling", from, to);

    Slope slope = {from, atan2(to.y - from.y, to.x - from.x), hypot(to.x - from.x, to.y - from.y)};
    double offset = roomier_side(machine, bandwidth) * (UB_LABEL_HEIGHT / 2.0 + 2);
    slope.start = (UbSpot){from.x - offset * sin(slope.angle), from.y + offset * cos(slope.angle)};
    g_autofree char *text =
        g_strconcat(names[level], " ", ub_figure(bandwidth, " GB/s").text, NULL);
    for (int start = 2 * SLOPE_STEP; start < slope.length; start += SLOPE_STEP)
        if (draw_sloping_label(plot, slope, start, text))
            return;
    /* Among many markers there is no free stretch, and a ceiling must have its name. */
    ub_draw_margin_label(plot, "ceiling-name",
                         plot->area.bottom - UB_LABEL_HEIGHT * (UB_LEVEL_COUNT - level), text);
}

static void reserve_markers(UbPlot *plot, const GArray *loops) {
    for (guint i = 0; i < loops->len; i++) {
        Rates rates = rates_of(g_array_index(loops, UbRooflineLoop, i).loop);
        ub_reserve_spot(plot, ub_plot_spot(plot, rates.intensity, rates.rate));
        if (ub_is_plottable(rates.bound_rate))
            ub_reserve_spot(plot, ub_plot_spot(plot, rates.intensity, rates.bound_rate));
    }
}

static void draw_loop(UbPlot *plot, const UbRooflineLoop *entry, bool is_labelled) {
    UbVerdict verdict = entry->loop->verdict;
    Rates rates = rates_of(entry->loop);
    UbSpot spot = ub_plot_spot(plot, rates.intensity, rates.rate);
    g_autofree char *tip =
        g_strdup_printf("%s: %s operations a byte, %s; at its bound %s", entry->name,
                        ub_figure(rates.intensity, "").text, ub_figure(rates.rate, " G/s").text,
                        ub_figure(rates.bound_rate, " G/s").text);
    g_string_append(plot->out, "<g class='entry'>");
    ub_append_element(plot->out, "title", "%s", tip);
    if (ub_is_plottable(rates.bound_rate)) {
        UbSpot bound = ub_plot_spot(plot, rates.intensity, rates.bound_rate);
        ub_draw_line(plot, "rise", spot, bound);
        ub_draw_marker(plot, bound, verdict, true, NULL);
    }
    ub_draw_marker(plot, spot, verdict, false, NULL);
    if (is_labelled) {
        g_autofree char *label = ub_fit_text(entry->label, LABEL_COLUMNS);
        ub_draw_label_beside(plot, "label", spot, label);
    }
    g_string_append(plot->out, "</g>\n");
}

static void draw_loops(UbPlot *plot, const GArray *loops) {
    int labels = 0;
    for (guint i = 0; i < loops->len; i++) {
        const UbRooflineLoop *entry = &g_array_index(loops, UbRooflineLoop, i);
        draw_loop(plot, entry, entry->label && labels++ < MOST_LABELS);
    }
}

static void append_legend(GString *out, const GArray *loops) {
    bool is_used[UB_VERDICT_COUNT] = {0};
    for (guint i = 0; i < loops->len; i++)
        is_used[g_array_index(loops, UbRooflineLoop, i).loop->verdict] = true;
    g_string_append(out, "<ul class='legend'>");
    ub_append_marker_keys(out, is_used);
    g_string_append(out, "<li>filled: as measured</li><li>hollow: at its bound</li></ul>\n");
}

static void append_chart(GString *out, const UbMachine *machine, UbRange bandwidths, UbRange peaks,
                         const GArray *loops) {
    UbPlot plot = {out, .size = {860, 420}, .area = {64, 10, 720, 372}};
    choose_ranges(&plot, bandwidths, peaks, loops);
    g_string_append(out, "<figure class='roofline'>");
    append_legend(out, loops);
    g_string_append(out, "<div class='scroll'>");
    ub_begin_plot(&plot, "Intensity (operations a byte loaded or stored)", "Rate (G operations/s)");
    ub_draw_x_ticks(&plot);
    ub_draw_y_ticks(&plot);
    reserve_markers(&plot, loops);
    draw_peaks(&plot, machine, bandwidths, peaks);
    for (int level = 0; level < UB_LEVEL_COUNT; level++)
        draw_bandwidth(&plot, machine, level, peaks.high);
    draw_loops(&plot, loops);
    ub_end_plot(&plot);
    g_string_append(out,
                    "</div><figcaption>For one core. Intensity counts every byte that the loop "
                    "loads or stores, whether it misses or not. A fused multiply-add is one "
                    "operation. The ceilings are measured, for reads in order and for doubles; "
                    "floats can pass them.</figcaption></figure>\n");
}

void ub_append_roofline(GString *out, const UbMachine *machine, const GArray *loops) {
    UbRange bandwidths = range_of(machine, bandwidth_of, UB_LEVEL_COUNT);
    UbRange peaks = range_of(machine, peak_of, UB_VECTOR_WIDTHS);
    if (bandwidths.high == 0 || peaks.high == 0)
        g_string_append(out, "<p class='note'>No roofline: the machine’s bandwidths and peak rates "
                             "were not recorded. <code>ubound run</code> records them with "
                             "<code>--html</code> or <code>--why</code>.</p>\n");
    else if (loops->len == 0)
        g_string_append(out, "<p class='note'>No roofline: no hot loop was seen to do "
                             "floating-point work on data in memory.</p>\n");
    else
        append_chart(out, machine, bandwidths, peaks, loops);
}
