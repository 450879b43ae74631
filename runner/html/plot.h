/* An SVG chart with two logarithmic axes. It keeps track of the room that is taken, so that no
 * label lands on another or on a marker. Styles are our own text. */
#ifndef UBOUND_HTML_PLOT_H
#define UBOUND_HTML_PLOT_H

#include "ubound/result.h"

/* In the chart's pixels, from its top left corner. */
typedef struct {
    double x, y;
} UbSpot;

typedef struct {
    double left, top, right, bottom;
} UbBox;

typedef struct {
    double low, high;
} UbRange;

#define UB_EMPTY_RANGE ((UbRange){INFINITY, 0})
enum { UB_LABEL_HEIGHT = 13 };

typedef struct {
    GString *out;
    UbSpot size;
    UbBox area; /* within the axes */
    UbRange x, y;
    GArray *taken; /* UbBox */
} UbPlot;

/* Whether a logarithmic axis can show it. */
bool ub_is_plottable(double value);

/* Leaves the range as it is for a value that is not plottable. */
void ub_widen_range(UbRange *range, double value);
bool ub_is_within(UbRange range, double value);

/* The caller has set all but `taken`, and each range has low below high. */
void ub_begin_plot(UbPlot *plot, const char *x_title, const char *y_title);
void ub_end_plot(UbPlot *plot);

/* A value outside its range goes to the edge. */
UbSpot ub_plot_spot(const UbPlot *plot, double x, double y);

/* A grid line with its label, which is left out if there is no room. */
void ub_draw_x_tick(UbPlot *plot, double x, const char *text);

/* At round numbers. */
void ub_draw_x_ticks(UbPlot *plot);
void ub_draw_y_ticks(UbPlot *plot);

void ub_draw_line(const UbPlot *plot, const char *style, UbSpot from, UbSpot to);

/* Its shape and colour tell the verdict. The tip may be NULL. */
void ub_draw_marker(const UbPlot *plot, UbSpot spot, UbVerdict verdict, bool is_hollow,
                    const char *tip);

/* The entries of a legend for those markers. */
void ub_append_marker_keys(GString *out, const bool is_used[UB_VERDICT_COUNT]);

double ub_label_width(const char *text);
void ub_reserve_spot(UbPlot *plot, UbSpot spot);
bool ub_is_spot_free(const UbPlot *plot, UbSpot spot);

/* Centres the label on the spot. Returns false, and draws nothing, if there is no room. */
bool ub_draw_label(UbPlot *plot, const char *style, UbSpot centre, const char *text);

/* In the first free place around a marker, if there is one. */
void ub_draw_label_beside(UbPlot *plot, const char *style, UbSpot marker, const char *text);

/* Right of the area, at that height or the nearest that is free. */
void ub_draw_margin_label(UbPlot *plot, const char *style, double y, const char *text);

#endif
