#include "runner/bound/windows.h"

#include "runner/bound/first_level.h"

enum { TABLE_SIZE = 4096 };

enum { SHORT_FRACTION = 8, FEWEST_LONG_WINDOWS = 8, LONG_ENOUGH = 1500 /* instructions */ };

/* Code between two instances is timed with them if it is this small a part. Otherwise their last
 * iterations go untimed, and with them the mispredicted exit: so they must not be short. */
static const double negligible_outside = 0.15;
enum { SHORTEST_LONE_INSTANCE = 400 };

/* An iteration that does not fit is timed alone, with a part of its data in L2. */
enum { MOST_LINES = TABLE_SIZE / 2 };
static const double most_untimed = 0.25, most_overfull = 0.5;

/* Numbers that were added in the current round. */
typedef struct {
    uint64_t numbers[TABLE_SIZE];
    int rounds[TABLE_SIZE], round;
} Set;

static bool find_or_add(Set *set, uint64_t number, bool adds) {
    size_t slot = (number * 0x9e3779b97f4a7c15 >> 32) % TABLE_SIZE;
    for (; set->rounds[slot] == set->round; slot = (slot + 1) % TABLE_SIZE)
        if (set->numbers[slot] == number)
            return true;
    if (adds) {
        set->numbers[slot] = number;
        set->rounds[slot] = set->round;
    }
    return false;
}

typedef struct {
    const UbCourse *course;
    UbWindowPlan *plan;
    GArray *accesses;
    bool skips_exits;
    UbFirstLevel cache;
    Set copied_pages, lines, pages;
    int line_count, page_count;
    int overfull_instructions, untimed_instructions;
    int in_set[UB_MAX_SETS];
    bool is_first, is_overfull; /* the iteration being added, and the window with it */
} Planner;

/* False if it does not fit. The list of lines and the guest's own data need room too. */
static bool add_line(Planner *planner, uint64_t line) {
    uint64_t page = line * UB_LINE / UB_PAGE;
    if (find_or_add(&planner->lines, line, false) ||
        !find_or_add(&planner->copied_pages, page, false))
        return true;
    find_or_add(&planner->lines, line, true);
    planner->page_count += !find_or_add(&planner->pages, page, true);
    uint64_t address = line * UB_LINE;
    g_array_append_val(planner->plan->lines, address);
    planner->is_overfull |=
        ++planner->in_set[line % (uint64_t)planner->cache.sets] >= planner->cache.ways ||
        planner->line_count >= planner->cache.sets * planner->cache.ways * 2 / 3 ||
        planner->page_count > UB_TLB_PAGES;
    return ++planner->line_count < MOST_LINES && (planner->is_first || !planner->is_overfull);
}

static bool add_step(Planner *planner, const UbStep *step) {
    ub_list_accesses(planner->course->recording, step, planner->accesses);
    bool fits = add_line(planner, (step->stack_pointer - 1) / UB_LINE);
    for (guint i = 0; fits && i < planner->accesses->len; i++) {
        const UbAccess *access = &g_array_index(planner->accesses, UbAccess, i);
        /* A scan of a string is given no real limit. */
        uint64_t end = access->address + MIN(access->size, (uint64_t)UB_TLB_PAGES * UB_PAGE);
        for (uint64_t line = access->address / UB_LINE; fits && line * UB_LINE < end; line++)
            fits = add_line(planner, line);
    }
    return fits;
}

static bool add_iteration(Planner *planner, int iteration) {
    guint lines_before = planner->plan->lines->len;
    for (int step = ub_arrival(planner->course, iteration)->step;
         step < ub_arrival(planner->course, iteration + 1)->step; step++)
        if (!add_step(planner, ub_step(planner->course->recording, step))) {
            g_array_set_size(planner->plan->lines, lines_before);
            return false;
        }
    return true;
}

static bool times_gaps(const UbCourse *course) {
    return course->outside <= negligible_outside * (course->inside + course->outside);
}

static bool ends_window(const Planner *planner, int iteration) {
    return planner->skips_exits && ub_arrival(planner->course, iteration)->outside > 0;
}

static UbWindow fill_window(Planner *planner, UbWindowKind kind, int first, int most_iterations) {
    const UbCourse *course = planner->course;
    int most_instructions = MAX(course->inside / FEWEST_LONG_WINDOWS, LONG_ENOUGH);
    planner->lines.round++;
    planner->pages.round++;
    planner->line_count = planner->page_count = 0;
    planner->is_overfull = false;
    memset(planner->in_set, 0, sizeof planner->in_set);
    UbWindow window = {kind, first, .first_line = (int)planner->plan->lines->len};
    for (int i = first; i < course->iterations && i - first < most_iterations &&
                        window.instructions < most_instructions;
         i++) {
        const UbArrival *arrival = ub_arrival(course, i);
        planner->is_first = i == first && kind == UB_WINDOW_LONG;
        if (ends_window(planner, i) || !add_iteration(planner, i))
            break;
        window.iterations++;
        window.instructions += arrival->inside + arrival->outside;
        if (planner->is_overfull) {
            planner->overfull_instructions += arrival->inside;
            break;
        }
    }
    window.line_count = (int)planner->plan->lines->len - window.first_line;
    return window;
}

static int add_window(Planner *planner, UbWindow window) {
    g_array_append_val(planner->plan->windows, window);
    if (window.kind == UB_WINDOW_UNTIMED)
        planner->untimed_instructions += ub_arrival(planner->course, window.first)->inside;
    return window.first + window.iterations;
}

/* A short window follows each long one. It is empty where the long one has few iterations. */
static void cut_windows(Planner *planner) {
    int end = planner->course->iterations;
    for (int next = 0; next < end;) {
        UbWindow window = fill_window(planner, UB_WINDOW_LONG, next, G_MAXINT);
        if (window.iterations > 0)
            next = add_window(planner, window);
        if (window.iterations == 0 || (next < end && ends_window(planner, next)))
            next = add_window(planner, (UbWindow){UB_WINDOW_UNTIMED, next, .iterations = 1});
        if (window.iterations == 0)
            continue;
        int wanted = window.iterations < 3 ? 0 : MAX(window.iterations / SHORT_FRACTION, 1);
        window = fill_window(planner, UB_WINDOW_SHORT, next, wanted);
        if (window.iterations == wanted)
            next = add_window(planner, window);
    }
}

UbWindowPlan *ub_plan_windows(const UbCourse *course, const UbGuestMemory *memory, bool skips_exits,
                              GError **error) {
    if (!times_gaps(course) && ub_instance_length(course) < SHORTEST_LONE_INSTANCE) {
        ub_fail(error, UB_ERROR_REFUSED,
                "runs too briefly, between other work, for a scout to time it");
        return NULL;
    }
    g_autoptr(UbWindowPlan) plan = g_new(UbWindowPlan, 1);
    *plan = (UbWindowPlan){
        g_array_new(false, false, sizeof(UbWindow)), g_array_new(false, false, sizeof(uint64_t)),
        .instructions_per_iteration = (double)course->inside / course->iterations};
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    g_autofree Planner *planner = g_new0(Planner, 1);
    planner->course = course;
    planner->skips_exits = skips_exits || !times_gaps(course);
    planner->plan = plan;
    planner->accesses = accesses;
    planner->copied_pages.round = 1;
    planner->cache = ub_first_level();
    for (int i = 0; i < ub_guest_page_count(memory); i++)
        find_or_add(&planner->copied_pages, memory->pages[i] / UB_PAGE, true);
    cut_windows(planner);
    plan->is_partial = planner->overfull_instructions > most_overfull * course->inside;
    if (planner->untimed_instructions <= most_untimed * course->inside)
        return g_steal_pointer(&plan);
    ub_fail(error, UB_ERROR_REFUSED,
            "touches more in one iteration than the L1 cache or the TLB holds");
    return NULL;
}

void ub_window_plan_free(UbWindowPlan *plan) {
    if (!plan)
        return;
    g_array_unref(plan->windows);
    g_array_unref(plan->lines);
    g_free(plan);
}
