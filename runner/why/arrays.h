/* The arrays of a loop, and how it goes through each, from recorded addresses. */
#ifndef UBOUND_ARRAYS_H
#define UBOUND_ARRAYS_H

#include "runner/why/extents.h"

/* One reference. Its sums are over all recordings. */
typedef struct {
    const UbFunction *function;
    int instruction;
    uint64_t last;
    int64_t stride; /* the step that most of its accesses make, if there is one */
    double votes, steady_steps, count;
    bool moves;
    struct UbArray *array;
} UbSite;

typedef struct UbArray {
    GPtrArray *sites;
    UbExtents *extents;
    bool is_loaded, is_stored;
    int widest;
    double new_lines, neighbouring_lines, new_pages, used_bytes;
    double sets, possible_sets;
    GArray *lines;  /* uint64_t: those that it was first to touch in the last recording */
    GArray *stalls; /* double: seconds for an iteration of the unit, from each timing */
    UbLevel timed_level;
} UbArray;

typedef struct UbArrays UbArrays;

UbArrays *ub_arrays_new(void);
void ub_arrays_free(UbArrays *arrays);

void ub_arrays_observe(UbArrays *arrays, const UbLoopTrace *trace, const UbMemoryView *view);

/* UbArray, with the most new lines first. Borrowed. */
const GPtrArray *ub_arrays_list(const UbArrays *arrays);

/* The array that was first to touch the line in the last recording, or NULL. */
const UbArray *ub_array_of_line(const UbArrays *arrays, uint64_t line);

/* Its busiest reference. */
const UbSite *ub_array_site(const UbArray *array);

/* NAN where it has none. */
double ub_site_stride(const UbSite *site);

/* The nearest level that holds what the recordings have seen of it, or `least_bytes`. */
UbLevel ub_array_level(const UbArray *array, const UbMachine *machine, double least_bytes);

#endif
