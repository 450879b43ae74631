#include "runner/html/bars.h"

#include <math.h>

enum { PERCENT = 100 };

void ub_append_stacked_bar(GString *out, const UbBarPart *parts, size_t count, double whole) {
    g_string_append(out, "<svg class='stack' aria-hidden='true'>");
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        double start = ub_percent_within(sum, whole);
        sum += fmax(parts[i].amount, 0);
        double width = ub_percent_within(sum, whole) - start;
        if (width > 0)
            g_string_append_printf(out,
                                   "<rect class='%s' x='%.2f%%' width='%.2f%%' height='100%%'/>",
                                   parts[i].style, start, width);
    }
    g_string_append(out, "</svg>");
}

void ub_append_key(GString *out, const UbBarPart *part, UbFigure figure) {
    g_string_append_printf(out, "<li><i class='key %s'></i>%s <b>%s</b></li>", part->style,
                           part->name, figure.text);
}

void ub_append_share_bar(GString *out, const UbBarPart *parts, size_t count) {
    ub_append_stacked_bar(out, parts, count, 1);
    g_string_append(out, "\n<ul class='legend'>");
    /* Rounding where each part ends, not its length, keeps the total at 100. */
    double sum = 0, start = 0;
    for (size_t i = 0; i < count; i++) {
        sum += fmax(parts[i].amount, 0);
        double end = round(ub_percent_within(sum, 1));
        if (end > start)
            ub_append_key(out, &parts[i], ub_share_figure((end - start) / PERCENT));
        start = end;
    }
    g_string_append(out, "</ul>\n");
}

void ub_append_bar_list(GString *out, const UbBarPart *parts, size_t count,
                        UbFigure (*format)(double)) {
    double longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = fmax(longest, parts[i].amount);
    g_string_append(out, "<table class='timings'>\n");
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(parts[i].amount))
            continue;
        g_string_append_printf(out, "<tr><td>%s</td><td>", parts[i].name);
        ub_append_stacked_bar(out, &parts[i], 1, longest);
        g_string_append_printf(out, "</td><td class='number'>%s</td></tr>\n",
                               format(parts[i].amount).text);
    }
    g_string_append(out, "</table>\n");
}
