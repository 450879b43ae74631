#include "runner/run/choices.h"

#include <glib.h>
#include <math.h>

/* In instructions. */
enum { SHORT_INSTANCE = 1000, LONGEST_OUTER_ITERATION = 3000, LONGEST_ITERATION = 8000 };

enum { MANY_TRIPS = 100, FEWEST_ITERATIONS = 3 };
static const double most_of_window = 0.5;

enum { CHEAP_SPACING = 300 };

static const double chance_of_room = 0.3;

static const double gain_from_pattern = 3;

/* In windows. One narrows the interval by less and less. */
static const double reserve_per_window = 0.3, reserve_per_square = 0.02;

enum { FAILURES_TO_GIVE_UP = 3 };

/* Code that is no loop differs more from window to window, and a replay starts colder in it. */
enum {
    OTHER_WINDOWS_FOR_ONE = 5,
    FEWEST_PAGES = 16,
    PAGES_GIVEN_BACK = 8,
    LONG_LOOP_WINDOW = 1500,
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

/* Code with only frequent places, such as a short recursion, is slowed by a count in the replay as
 * much as by one in the program. */
int ub_choose_site(const UbSiteView *sites, int count, uint32_t missing, double stop_spacing) {
    static const double like_the_stops = 0.7;
    double closest = fmin(UB_CLOSEST_SPACING, like_the_stops * stop_spacing);
    int best = -1;
    double best_worth = 0;
    for (int i = 0; i < count; i++) {
        const UbSiteView *site = &sites[i];
        /* One that many windows meet will serve in those to come. */
        double worth = __builtin_popcount(site->sections & missing) * sqrt(site->windows) *
                       fmin(site->spacing / CHEAP_SPACING, 1) *
                       (site->is_roomy ? 1 : chance_of_room);
        if (site->spacing >= closest && worth > best_worth) {
            best = i;
            best_worth = worth;
        }
    }
    return best;
}

double ub_window_reserve(UbScopeKind kind, double share, int windows, int failures) {
    bool is_hopeless =
        failures == windows && failures >= FAILURES_TO_GIVE_UP && kind != UB_SCOPE_REST;
    double had =
        windows / sqrt(share) / (kind == UB_SCOPE_LOOP || is_hopeless ? 1 : OTHER_WINDOWS_FOR_ONE);
    had *= is_hopeless ? FAILURES_TO_GIVE_UP : 1;
    return windows > 0 ? had * (reserve_per_window + reserve_per_square * had) : 0;
}

/* Unforeseen branches are priced by a replay's first pass, which needs a long lead-in. A part of a
 * long pattern is learnt better than the program learns the whole. */
int ub_choose_pages(UbScopeKind kind, UbWindowView last) {
    if (!last.ran_out)
        return MAX(last.pages - PAGES_GIVEN_BACK,
                   kind == UB_SCOPE_REST ? UB_FIRST_PAGES : FEWEST_PAGES);
    bool is_loop = kind == UB_SCOPE_LOOP && !last.is_unforeseen;
    bool has_pattern = is_loop && last.gain_by_learning >= gain_from_pattern;
    int wanted = is_loop && !has_pattern ? LONG_LOOP_WINDOW : LONG_OTHER_WINDOW;
    int pages = MAX(last.pages * wanted / MAX(last.instructions, 1), last.pages);
    return MIN(pages, has_pattern ? UB_PAGES_FOR_PATTERNS : UB_MOST_PAGES);
}
