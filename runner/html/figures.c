#include "runner/html/figures.h"

#include <math.h>

#include "runner/report/loop_table.h"
#include "runner/report/why_text.h"

enum { PERCENT = 100 };

/* Outside these, a number gets an exponent. */
static const double smallest_plain = 1e-4, largest_plain = 1e7, largest_plain_bytes = 1e18;

static UbFigure take_text(char *text) {
    UbFigure figure;
    g_strlcpy(figure.text, text, sizeof figure.text);
    g_free(text);
    return figure;
}

UbFigure ub_figure(double value, const char *unit) {
    double size = fabs(value);
    if (!isfinite(value))
        return (UbFigure){"?"};
    if (size >= largest_plain || size < smallest_plain)
        return take_text(g_strdup_printf("%.3g%s", value, unit));
    int decimals = (size < 0.01) + (size < 0.1) + (size < 9.995) + (size < 99.95);
    return take_text(g_strdup_printf("%.*f%s", decimals, value, unit));
}

UbFigure ub_count_figure(double count) {
    return fabs(count) < largest_plain ? take_text(g_strdup_printf("%.0f", count))
                                       : ub_figure(count, "");
}

UbFigure ub_seconds_figure(double seconds) {
    return fabs(seconds) < largest_plain ? take_text(ub_format_seconds(seconds))
                                         : ub_figure(seconds, " s");
}

UbFigure ub_bytes_figure(double bytes) {
    return fabs(bytes) < largest_plain_bytes ? take_text(ub_format_bytes(bytes))
                                             : ub_figure(bytes, " B");
}

UbFigure ub_share_figure(double share) {
    double percent = share * PERCENT;
    return fabs(percent) < largest_plain ? take_text(g_strdup_printf("%.0f%%", percent))
                                         : ub_figure(percent, "%");
}

int ub_compare_falling(double one, double other) {
    double excess = fmax(other, -DBL_MAX) - fmax(one, -DBL_MAX);
    return (excess > 0) - (excess < 0);
}

double ub_percent_within(double part, double whole) {
    return PERCENT * fmin(fmax(part / whole, 0), 1);
}
