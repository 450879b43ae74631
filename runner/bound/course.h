/* A recording as one loop sees it: cut at each arrival at its header. */
#ifndef UBOUND_COURSE_H
#define UBOUND_COURSE_H

#include "runner/sandbox/recorder.h"

/* The counts are of the instructions up to the next arrival. Inside includes callees. */
typedef struct {
    int step;
    int inside, outside;
    bool is_entry; /* it starts an instance of the loop */
    uint64_t path; /* a hash of the pieces */
} UbArrival;

typedef struct {
    const UbRecording *recording;
    UbLoopPlace place;
    GArray *arrivals;
    bool *is_inside;              /* for each step */
    bool *is_in_runtime;          /* likewise: under a call of a parallel run time */
    int iterations;               /* whole ones, which is one less than the arrivals */
    int inside, outside, entries; /* sums over those */
} UbCourse;

/* The recording must start inside the loop. */
UbCourse *ub_course_new(const UbRecording *recording, UbLoopPlace place);
void ub_course_free(UbCourse *course);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbCourse, ub_course_free)

static inline const UbArrival *ub_arrival(const UbCourse *course, int index) {
    return &g_array_index(course->arrivals, UbArrival, index);
}

/* In instructions; at least this long, where no instance was seen whole. */
static inline double ub_instance_length(const UbCourse *course) {
    return (double)course->inside / MAX(course->entries, 1);
}

/* Whether the recording never leaves the loop. */
bool ub_course_stays_inside(const UbCourse *course);

#endif
