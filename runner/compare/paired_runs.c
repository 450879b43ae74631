#include "runner/compare/paired_runs.h"

#include "runner/trace/clock.h"

/* In every two pairs each side is first once, so a steady drift cancels. Which starts is random, so
 * no other load can keep in step. */
bool ub_run_in_pairs(const UbPairedRuns *runs, GError **error) {
    int64_t start = g_get_monotonic_time();
    bool is_settled = false;
    for (int pairs = 0, first = 0; !is_settled; pairs++) {
        double elapsed = ub_seconds_since(start);
        if (pairs > 0 && elapsed + elapsed / pairs > runs->budget)
            break;
        g_autofree char *line = g_strdup_printf("%s: pair %d, %.0f of at most %.0f s", runs->title,
                                                pairs + 1, elapsed, runs->budget);
        if (runs->show_progress)
            runs->show_progress(line);
        first =
            pairs % 2 == 0 ? (pairs > 0 || !runs->starts_with_first) && g_random_boolean() : !first;
        if (!runs->run(runs->context, first, error) || !runs->run(runs->context, !first, error) ||
            !runs->conclude(runs->context, &is_settled, error))
            return false;
    }
    return true;
}
