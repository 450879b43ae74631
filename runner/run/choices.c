#include "runner/run/choices.h"

#include <glib.h>
#include <math.h>

/* In instructions. */
enum { SHORT_INSTANCE = 1000, LONGEST_OUTER_ITERATION = 3000, LONGEST_ITERATION = 8000 };

enum { MANY_TRIPS = 100, FEWEST_ITERATIONS = 3 };
static const double most_of_window = 0.5;

/* An anchor costs about as much as ten instructions. */
enum { CHEAP_SPACING = 300, CLOSEST_SPACING = 25 };

static const double chance_of_room = 0.3;

enum { ENOUGH_WINDOWS = 3 };

/* In seconds of the scope. A window narrows the interval by less and less. */
static const double shortest_pause = 8e-3, pause_per_square = 0.2e-3, pause_after_failures = 0.1;

/* Code that is no loop differs more from window to window, and a replay starts colder in it. */
enum {
    OTHER_WINDOWS_FOR_ONE = 3,
    FEWEST_PAGES = 32,
    LONG_LOOP_WINDOW = 1000,
    LONG_OTHER_WINDOW = 12000
};

/* The iterations of a regular loop of many trips are alike whatever its trip count, which those of
 * the loop around it are not. */
static bool stands_alone(const UbLoopView *loop) {
    int entries = MAX(loop->entries, 1);
    return loop->never_leaves || loop->instructions >= SHORT_INSTANCE * entries ||
           (loop->suits_twin && loop->iterations >= MANY_TRIPS * entries);
}

int ub_choose_loop(const UbLoopView *loops, int count) {
    int best = -1;
    for (int i = 0; i < count; i++) {
        const UbLoopView *loop = &loops[i];
        if (loop->is_scope)
            return i;
        int longest = best < 0 ? LONGEST_ITERATION : LONGEST_OUTER_ITERATION;
        bool fits = loop->iterations >= (loop->ran_out ? 1 : FEWEST_ITERATIONS) &&
                    loop->instructions <= longest * loop->iterations;
        if (fits && (stands_alone(loop) || loop->share >= most_of_window))
            best = i;
        if (fits && stands_alone(loop))
            break;
    }
    return best;
}

int ub_choose_site(const UbSiteView *sites, int count, uint32_t missing) {
    int best = -1;
    double best_worth = 0;
    for (int i = 0; i < count; i++) {
        const UbSiteView *site = &sites[i];
        /* One that many windows meet will serve in those to come. */
        double worth = __builtin_popcount(site->sections & missing) * sqrt(site->windows) *
                       fmin(site->spacing / CHEAP_SPACING, 1) *
                       (site->is_roomy ? 1 : chance_of_room);
        if (site->spacing >= CLOSEST_SPACING && worth > best_worth) {
            best = i;
            best_worth = worth;
        }
    }
    return best;
}

bool ub_deserves_window(UbScopeKind kind, int windows, int failures, double pause) {
    int worth = kind == UB_SCOPE_LOOP ? windows : windows / OTHER_WINDOWS_FOR_ONE;
    /* Windows in the rest may find new scopes. */
    if (worth < ENOUGH_WINDOWS || kind == UB_SCOPE_REST)
        return true;
    return pause >= fmax(shortest_pause + pause_per_square * worth * worth,
                         failures == windows ? pause_after_failures : 0);
}

int ub_choose_pages(UbScopeKind kind, int last_pages, bool ran_out, int instructions) {
    if (!ran_out)
        return MAX(last_pages * 7 / 8, kind == UB_SCOPE_FUNCTION ? FEWEST_PAGES / 4 : FEWEST_PAGES);
    bool is_long = instructions >= (kind == UB_SCOPE_LOOP ? LONG_LOOP_WINDOW : LONG_OTHER_WINDOW);
    return is_long ? last_pages : MIN(last_pages * 3 / 2, UB_MOST_PAGES);
}
