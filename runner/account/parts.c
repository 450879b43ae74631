#include "runner/account/parts.h"

#include <math.h>
#include <stdbool.h>

enum { FEWEST_SAMPLES = 20, FEWEST_TIMINGS = 3 };

UbPart *ub_part_at(GArray **parts, int index) {
    if (!*parts)
        *parts = g_array_new(false, true, sizeof(UbPart));
    if ((guint)index >= (*parts)->len)
        g_array_set_size(*parts, (guint)index + 1);
    return &g_array_index(*parts, UbPart, index);
}

void ub_move_parts(GArray *from, GArray **to) {
    for (guint i = 0; from && i < from->len; i++) {
        ub_part_at(to, (int)i)->seconds += g_array_index(from, UbPart, i).seconds;
        g_array_index(from, UbPart, i).seconds = 0;
    }
}

double ub_part_headroom(const UbPart *part) {
    if (part->counted_samples < FEWEST_SAMPLES || part->timings < FEWEST_TIMINGS ||
        part->iterations <= 0)
        return NAN;
    return part->counted_seconds / part->iterations * part->bound_rates / part->timings;
}

UbSpread ub_spread_of(const GArray *parts) {
    UbSpread spread = {.least = NAN, .most = NAN};
    for (guint i = 0; parts && i < parts->len; i++) {
        double seconds = g_array_index(parts, UbPart, i).seconds;
        if (seconds > 0)
            spread = (UbSpread){spread.count + 1, fmin(spread.least, seconds),
                                fmax(spread.most, seconds)};
    }
    return spread;
}
