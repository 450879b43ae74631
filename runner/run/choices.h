/* What to measure, given what a window shows. These are pure functions. */
#ifndef UBOUND_CHOICES_H
#define UBOUND_CHOICES_H

#include "runner/account/log.h"

/* A loop around a window's first instruction. The counts are within the window. */
typedef struct {
    int iterations;    /* whole ones */
    int entries;       /* after the first */
    int instructions;  /* in those iterations, with callees */
    double share;      /* of the window's instructions */
    bool never_leaves; /* in the window */
    bool suits_twin;
    bool ran_out;  /* of pages, so that no window of it would be longer */
    bool is_scope; /* already; the loops around it are then not listed */
} UbLoopView;

/* The loop to measure the window for, of those that are listed innermost first; or -1 for none. A
 * loop with short instances is measured with the loop around it, even in a caller, because the
 * processor overlaps the two. */
int ub_choose_loop(const UbLoopView *loops, int count);

/* In instructions, of which an anchor costs about as much as ten. */
enum { UB_CLOSEST_SPACING = 25 };

/* A place in a window where an anchor could be. */
typedef struct {
    uint32_t sections; /* a bit for each of the window's in which it runs */
    double spacing;    /* instructions for each run, in the window where it had the most */
    int windows;       /* that have met it */
    bool is_roomy;     /* a hook there can lead anywhere */
} UbSiteView;

/* The one to add so that the anchors also run in the sections that are `missing`; or -1.
 * `stop_spacing` has the instructions for each count that the window's replay had to make. */
int ub_choose_site(const UbSiteView *sites, int count, uint32_t missing, double stop_spacing);

/* How many windows the budget must have to spare before a scope with that share of the time gets
 * another. So scopes with few come first, and one with many leaves the budget unspent. */
double ub_window_reserve(UbScopeKind kind, double share, int windows, int failures);

typedef struct {
    int pages, instructions;
    bool ran_out;            /* of pages */
    bool is_unforeseen;      /* earlier windows did not foretell its branches */
    double gain_by_learning; /* the first replay's time over a later one's */
} UbWindowView;

/* How many pages the scope's next window should copy. */
int ub_choose_pages(UbScopeKind kind, UbWindowView last);

enum {
    UB_FIRST_PAGES = 32,
    UB_MOST_PAGES = 96,
    UB_PAGES_FOR_CAUSES = 256,
    UB_PAGES_FOR_PATTERNS = 256
};

#endif
