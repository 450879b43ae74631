#include "runner/bound/course.h"

#include <string.h>

typedef struct {
    bool is_inside;
    uint64_t frame; /* the stack pointer at the header; 0 before the first arrival */
} Position;

/* Every way out leads through the loop's own function, with the loop's frame or a higher one. */
static void advance(Position *position, UbLoopPlace place, const UbStep *step) {
    if (step->piece->function != place.function)
        return;
    if (step->piece->starts_iteration && step->piece->loop == place.loop) {
        position->frame =
            position->is_inside ? MAX(position->frame, step->stack_pointer) : step->stack_pointer;
        position->is_inside = true;
    } else if (step->stack_pointer >= position->frame) {
        position->is_inside = ub_loop_contains(place.loop, step->piece->loop);
    }
}

/* The program may have a function of the same name. A stub of the PLT may lie between. */
static bool enters_runtime(const UbRecording *recording, int index) {
    enum { MOST_STUBS = 2 };
    if (ub_step(recording, index - 1)->piece->call_kind == UB_CALL_OWN)
        return false;
    for (int i = index; i <= index + MOST_STUBS && i < (int)recording->steps->len; i++)
        if (ub_step(recording, i)->piece->is_of_runtime)
            return true;
    return false;
}

/* A recording that starts in such a call is not known to be, but no iteration has begun then. */
static bool *mark_runtime_calls(const UbRecording *recording) {
    bool *marks = g_new0(bool, recording->steps->len + 1);
    uint64_t entry_stack = 0;
    for (int i = 1; i < (int)recording->steps->len; i++) {
        const UbStep *step = ub_step(recording, i);
        if (!marks[i - 1])
            entry_stack = enters_runtime(recording, i) ? step->stack_pointer : 0;
        marks[i] = step->stack_pointer <= entry_stack;
    }
    return marks;
}

UbCourse *ub_course_new(const UbRecording *recording, UbLoopPlace place) {
    UbCourse *course = g_new(UbCourse, 1);
    *course = (UbCourse){recording, place, g_array_new(false, false, sizeof(UbArrival)),
                         .is_inside = g_new(bool, recording->steps->len + 1)};
    Position position = {.is_inside = true};
    UbArrival lead_in = {0}, *current = &lead_in;
    for (int i = 0; i < (int)recording->steps->len; i++) {
        const UbPiece *piece = ub_step(recording, i)->piece;
        if (piece->starts_iteration && piece->loop == place.loop) {
            g_array_append_val(course->arrivals, ((UbArrival){i, .is_entry = !position.is_inside}));
            current = &g_array_index(course->arrivals, UbArrival, course->arrivals->len - 1);
        }
        advance(&position, place, ub_step(recording, i));
        course->is_inside[i] = position.is_inside;
        *(position.is_inside ? &current->inside : &current->outside) += piece->instruction_count;
        current->path = current->path * 31 + piece->range.start;
    }
    course->iterations = MAX((int)course->arrivals->len - 1, 0);
    for (int i = 0; i < course->iterations; i++) {
        course->inside += ub_arrival(course, i)->inside;
        course->outside += ub_arrival(course, i)->outside;
        course->entries += ub_arrival(course, i + 1)->is_entry;
    }
    course->is_in_runtime = mark_runtime_calls(recording);
    return course;
}

void ub_course_free(UbCourse *course) {
    if (!course)
        return;
    g_array_unref(course->arrivals);
    g_free(course->is_inside);
    g_free(course->is_in_runtime);
    g_free(course);
}

bool ub_course_stays_inside(const UbCourse *course) {
    return !memchr(course->is_inside, false, course->recording->steps->len);
}
