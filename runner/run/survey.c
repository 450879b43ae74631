#include "runner/run/survey.h"

#include "runner/bound/windows.h"

/* In instructions. */
enum { SHORT_INSTANCE = 1000, LONGEST_OUTER_ITERATION = 3000, LONGEST_ITERATION = 20000 };

enum { MANY_TRIPS = 100, FEWEST_ITERATIONS = 3, FEWEST_IN_WINDOW = 3 };

/* A jump or a call with this many targets dispatches. */
enum { MANY_CASES = 32, MANY_TARGETS_MET = 12 };

static const char interpreter[] =
    "is an interpreter's dispatch loop, whose iterations are all unlike";

const char *ub_obstacle_in_image(const UbImage *image) {
    if (ub_image_has_section(image, ".go.buildinfo") || ub_image_has_section(image, ".gopclntab"))
        return "is Go code, whose run time has not been tested with ubound's hooks";
    if (ub_image_has_section(image, "__rseq_cs") || ub_image_has_section(image, "__rseq_table"))
        return "lies in a file with restartable sequences, which a hook could break";
    return NULL;
}

const char *ub_static_obstacle(UbLoopPlace place, bool *is_waiting) {
    const UbFunction *function = place.function;
    bool has_many_cases = false, has_calls = false;
    *is_waiting = false;
    for (int b = 0; b < place.loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[place.loop->blocks.items[b]];
        has_many_cases |= block->successors.count >= MANY_CASES;
        for (int i = block->first; i <= block->last; i++) {
            has_calls |= function->instructions[i].flow == UB_FLOW_CALL;
            *is_waiting |=
                block->loop == place.loop && function->instructions[i].hazard == UB_HAZARD_SPIN;
        }
    }
    if (!*is_waiting && !has_calls && !place.loop->string && ub_loop_is_innermost(place.loop)) {
        g_autoptr(UbNest) nest = ub_nest_analyze(function, place.loop, UB_MODE_APART);
        *is_waiting = nest->waits;
    }
    if (*is_waiting)
        return "waits for another thread";
    return has_many_cases && has_calls ? interpreter : ub_obstacle_in_image(function->image);
}

static bool dispatches_calls(const UbCourse *course) {
    g_autoptr(GHashTable) edges = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) targets_of = g_hash_table_new(NULL, NULL);
    for (int i = 0; i + 1 < (int)course->recording->steps->len; i++) {
        const UbPiece *from = ub_step(course->recording, i)->piece,
                      *to = ub_step(course->recording, i + 1)->piece;
        if (from->loop != course->place.loop || to->function == from->function ||
            !g_hash_table_add(edges, GSIZE_TO_POINTER(from->range.start * 31 + to->range.start)))
            continue;
        int targets = GPOINTER_TO_INT(g_hash_table_lookup(targets_of, from)) + 1;
        g_hash_table_insert(targets_of, (void *)from, GINT_TO_POINTER(targets));
        if (targets >= MANY_TARGETS_MET)
            return true;
    }
    return false;
}

static bool holds_loops(const UbCourse *course) {
    int in_others = 0;
    for (int i = 0; i < (int)course->recording->steps->len; i++) {
        const UbPiece *piece = ub_step(course->recording, i)->piece;
        if (course->is_inside[i] && piece->loop && piece->loop != course->place.loop)
            in_others += piece->instruction_count;
    }
    return in_others > course->inside / 2;
}

static bool refuse_long_iterations(GError **error) {
    return ub_fail(
        error, UB_ERROR_REFUSED,
        "has iterations too long to time as one; loops inside it have their own entries");
}

static bool check_iterations(const UbCourse *course, GError **error) {
    const char *obstacle = course->recording->obstacle;
    if (course->iterations < FEWEST_ITERATIONS && obstacle)
        return ub_fail(error, UB_ERROR_REFUSED, "%s", obstacle);
    if (course->iterations < FEWEST_ITERATIONS && !ub_course_stays_inside(course))
        return ub_fail(error, UB_ERROR_REFUSED,
                       "runs too briefly, between other work, to be timed");
    if (course->iterations < FEWEST_ITERATIONS ||
        course->inside / course->iterations > LONGEST_ITERATION)
        return refuse_long_iterations(error);
    return !dispatches_calls(course) || ub_fail(error, UB_ERROR_REFUSED, "%s", interpreter);
}

typedef enum { UNFIT, FIT_WITH_PARTIAL_BOUND, FIT } Fitness;

static Fitness fitness_for_scout(const UbLab *lab, const UbCourse *course) {
    UbScout *scout = ub_scout_new(course->place, false, NULL);
    g_autoptr(UbWindowPlan) plan = scout ? ub_scout_plan(scout, lab, course, NULL) : NULL;
    ub_scout_free(scout);
    if (!plan)
        return UNFIT;
    int iterations = 0, windows = 0;
    for (guint w = 0; w < plan->windows->len; w++) {
        const UbWindow *window = &g_array_index(plan->windows, UbWindow, w);
        windows += window->kind == UB_WINDOW_LONG;
        iterations += window->kind == UB_WINDOW_LONG ? window->iterations : 0;
    }
    return !plan->is_partial && 2 * iterations >= FEWEST_IN_WINDOW * windows
               ? FIT
               : FIT_WITH_PARTIAL_BOUND;
}

static Fitness fitness(const UbLab *lab, const UbCourse *course, UbMethodChoice choice) {
    if (course->place.loop->string)
        return FIT;
    if (!check_iterations(course, NULL) ||
        course->inside / course->iterations > LONGEST_OUTER_ITERATION)
        return UNFIT;
    g_autoptr(UbProbe) probe =
        ub_probe_build(course->place.function, course->place.loop, &(UbProbeOptions){0}, NULL);
    UbTwinTimer *twin = ub_twin_timer_new(course->place);
    bool suits_twin = choice != UB_CHOOSE_SCOUT && ub_twin_is_faithful(twin, course, NULL);
    ub_twin_timer_free(twin);
    if (!probe || suits_twin)
        return probe ? FIT : UNFIT;
    return choice == UB_CHOOSE_TWIN ? UNFIT : fitness_for_scout(lab, course);
}

/* A loop takes over the time of those inside it only if it can be measured as well as they. */
static bool takes_over(const UbLab *lab, const UbCourse *outer, const UbCourse *inner,
                       UbMethodChoice choice) {
    Fitness own = fitness(lab, outer, choice);
    return own == FIT || (own == FIT_WITH_PARTIAL_BOUND && fitness(lab, inner, choice) == UNFIT);
}

static bool has_short_instances(const UbCourse *course) {
    if (course->place.loop->string)
        return true;
    return !ub_course_stays_inside(course) && ub_instance_length(course) < SHORT_INSTANCE;
}

bool ub_suits_twin_alone(const UbCourse *course, UbMethodChoice choice) {
    if (choice == UB_CHOOSE_SCOUT || course->place.loop->string ||
        course->iterations < MANY_TRIPS * MAX(course->entries, 1))
        return false;
    UbTwinTimer *twin = ub_twin_timer_new(course->place);
    bool suits =
        !ub_nest_cannot_miss(ub_twin_timer_nest(twin)) && ub_twin_is_faithful(twin, course, NULL);
    ub_twin_timer_free(twin);
    return suits;
}

const UbLoop *ub_dominant_inner_loop(const UbRecording *recording, UbLoopPlace place) {
    static const double dominant = 0.9;
    g_autoptr(UbCourse) course = ub_course_new(recording, place);
    int loop_count = place.function->loop_count;
    g_autofree int *instructions = g_new0(int, loop_count + 1);
    int total = 0, busiest = 0;
    for (int i = 0; i < (int)recording->steps->len; i++) {
        const UbPiece *piece = ub_step(recording, i)->piece;
        int number = piece->function == place.function && piece->loop ? piece->loop->number : 0;
        if (!course->is_inside[i])
            continue;
        total += piece->instruction_count;
        instructions[number] += piece->instruction_count;
        busiest = instructions[number] > instructions[busiest] ? number : busiest;
    }
    bool is_found = busiest > place.loop->number && instructions[busiest] >= dominant * total;
    return is_found ? &place.function->loops[busiest - 1] : NULL;
}

UbCourse *ub_survey(const UbLab *lab, const UbCandidates *candidates, int *chosen, GError **error) {
    g_autoptr(UbCourse) best = ub_course_new(lab->recording, candidates->loops[0].place);
    bool is_short = has_short_instances(best) && !ub_suits_twin_alone(best, candidates->choice);
    *chosen = 0;
    for (int i = 1; is_short && i < candidates->count; i++) {
        UbCourse *course = ub_course_new(lab->recording, candidates->loops[i].place);
        is_short = has_short_instances(course);
        bool is_better =
            candidates->is_eligible[i] && takes_over(lab, course, best, candidates->choice);
        ub_course_free(is_better ? best : course);
        best = is_better ? course : best;
        *chosen = is_better ? i : *chosen;
    }
    bool is_fit = *chosen > 0 || best->place.loop->string ||
                  (check_iterations(best, error) &&
                   (!holds_loops(best) || fitness(lab, best, candidates->choice) == FIT ||
                    refuse_long_iterations(error)));
    return is_fit ? g_steal_pointer(&best) : NULL;
}
