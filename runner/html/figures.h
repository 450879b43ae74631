/* Numbers as short text, however large they are. One that is not finite is "?". They are returned
 * by value, so that several can be arguments of one call. */
#ifndef UBOUND_HTML_FIGURES_H
#define UBOUND_HTML_FIGURES_H

enum { UB_FIGURE_BYTES = 32 };

typedef struct {
    char text[UB_FIGURE_BYTES];
} UbFigure;

/* With about three significant digits. The unit follows as it is, so it brings its own blank. */
UbFigure ub_figure(double value, const char *unit);

UbFigure ub_count_figure(double count);
UbFigure ub_seconds_figure(double seconds);
UbFigure ub_bytes_figure(double bytes);
UbFigure ub_share_figure(double share);

/* The part's percentage of the whole, kept within 0 and 100 for drawing; 0 if it is not known. */
double ub_percent_within(double part, double whole);

/* For sorting from the largest down, with NAN last. */
int ub_compare_falling(double one, double other);

#endif
