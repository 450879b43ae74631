/* All that the live part of `ubound run` finds out, as plain data. The result follows from it
 * alone.
 *
 * Time belongs to scopes. A sample or an instruction is the innermost scope's that is on its stack,
 * and else the rest's. An anchor is a place whose runs are counted in the program, for one scope. A
 * window is a recording that starts at a sample, with its time without misses. Records name each
 * other by their index. */
#ifndef UBOUND_LOG_H
#define UBOUND_LOG_H

#include "runner/symbols/frames.h"
#include "ubound/reason.h"

typedef struct {
    UbImage *image;           /* NULL for generated code */
    const UbRoutine *routine; /* NULL for code in none */
} UbLogRoutine;

/* A place on a stack. Callers come before their callees. */
typedef struct {
    int caller;       /* UB_NONE for the outermost that is known */
    int routine;      /* UB_NONE where its code is always its caller's, as in the vDSO */
    uint64_t address; /* in the image */
} UbLogFrame;

/* A step of a call path as its user would see it: with Python's frames and the code that opened an
 * OpenMP region, but without the run times between, or direct recursion. It owns no time. */
typedef struct {
    int caller;
    int routine;                 /* UB_NONE for a Python frame */
    uint64_t address;            /* in the image; or that frame's line */
    const char *function, *file; /* of a Python frame; interned */
} UbLogCall;

/* The first of the calls stands for none. */
enum { UB_NO_CALL };

typedef enum { UB_SCOPE_REST, UB_SCOPE_GENERATED, UB_SCOPE_FUNCTION, UB_SCOPE_LOOP } UbScopeKind;

/* These two always exist, as does the routine of generated code. */
enum { UB_REST_SCOPE, UB_GENERATED_SCOPE, UB_GENERATED_ROUTINE = 0 };

typedef struct {
    UbScopeKind kind;
    int routine;
    GArray *ranges;    /* UbRange; NULL for the whole routine */
    int depth;         /* of two in one routine, the deeper comes first */
    UbLoopPlace place; /* of a loop */
    UbReason obstacle; /* why it cannot be measured */
    bool is_static;    /* it cannot miss, so there is nothing to time */
    bool was_rest;     /* until a window found it */
    UbReason counting_failure;
    char *why_no_twin;
} UbScope;

typedef struct {
    int scope, routine;
    uint64_t address;
    /* A place that was chosen for being frequent in some windows has to be judged by later ones.
     * That does not hold for a loop's own anchor, which all of its windows meet. */
    int first_window;
    bool counts_iterations; /* of its scope's loop */
} UbAnchor;

typedef enum {
    UB_USE_OWN,
    UB_USE_ACCESS, /* in a shared-access call */
    UB_USE_CALL,   /* in the kernel, for a system call */
    UB_USE_FAULT,
    UB_USE_OTHER,  /* waiting, or starting a run time */
    UB_USE_OUTSIDE /* in its own code, but not under a function that --under names */
} UbUse;

typedef struct {
    int frame; /* UB_NONE for UB_USE_OTHER */
    UbUse use;
    float seconds; /* of CPU time, since the thread's last sample */
    int span;      /* whose counts go with that time, or UB_NONE */
    int seat, rank, run;
    int signals;            /* that the thread got in that time */
    float elapsed;          /* since its run began */
    int call;               /* the end of its path */
    bool has_borrowed_path; /* whose start is from another thread's sample */
    /* A fault on memory that the process has had before, or a call that maps or unmaps such. */
    bool is_refault;
    bool is_by_malloc;                  /* of such a call */
    const UbAllocationSite *allocation; /* of a fault; may be NULL */
    int first_count, end_count;
} UbLogSample;

static inline bool ub_is_in_kernel(const UbLogSample *sample) {
    return sample->use == UB_USE_CALL || sample->use == UB_USE_FAULT;
}

/* What an anchor counted since a thread's last sample. This is kept only for scopes whose callers
 * have to be told apart. */
typedef struct {
    int anchor;
    float runs;
    bool stayed; /* it counts a loop's entries too, and there was none */
} UbSampleCount;

/* What the anchors of one process counted while none was added or removed. */
typedef struct {
    int first_sample, rank;
    int anchor_count;
    double *runs; /* by anchor; NAN for one that was not in */
} UbSpan;

/* A piece of code in a window, under one caller. */
typedef struct {
    int frame;
    int bytes;
    double runs, instructions;
} UbPart;

/* Seconds for an instruction without misses. What was not timed is NAN. */
typedef struct {
    double twin;
    double fresh, learnt; /* see UbScoutTiming */
    double novelty;       /* see ub_branch_novelty */
    bool is_exact, is_partial;
    double scout_error; /* of its logarithm, because the window is short */
    double coldness;    /* from 0 to 1, for cold code; see UbScoutTiming */
} UbPrice;

typedef struct {
    int sample;
    int scope; /* that it was timed for */
    UbReason failure;
    UbPrice price;
    bool refutes_twin; /* it shows a cost that a twin would lack */
    int lines;         /* that it touches */
    int turns;         /* how often its scope takes over from another */
    int stops;         /* that its replay counted, where that was not a loop's own */
    GArray *parts;     /* UbPart; NULL after a failure */
} UbWindow;

typedef struct {
    GArray *routines, *frames, *scopes, *anchors, *samples, *spans, *windows, *calls, *counts;
    double stop_seconds; /* of CPU time that a sample or a signal costs its thread */
    GHashTable *routine_numbers, *frame_numbers, *call_numbers, *scopes_of_routine;
} UbLog;

#define UB_LOG_AT(log, list, Type, index) (&g_array_index((log)->list, Type, index))
#define ub_log_routine(log, index) UB_LOG_AT(log, routines, UbLogRoutine, index)
#define ub_log_frame(log, index) UB_LOG_AT(log, frames, UbLogFrame, index)
#define ub_log_scope(log, index) UB_LOG_AT(log, scopes, UbScope, index)
#define ub_log_anchor(log, index) UB_LOG_AT(log, anchors, UbAnchor, index)
#define ub_log_sample(log, index) UB_LOG_AT(log, samples, UbLogSample, index)
#define ub_log_call(log, index) UB_LOG_AT(log, calls, UbLogCall, index)
#define ub_log_count(log, index) UB_LOG_AT(log, counts, UbSampleCount, index)
#define ub_log_span(log, index) UB_LOG_AT(log, spans, UbSpan, index)
#define ub_log_window(log, index) UB_LOG_AT(log, windows, UbWindow, index)

UbLog *ub_log_new(void);
void ub_log_free(UbLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbLog, ub_log_free)

/* These return the index. The first three add a record only if there is none like it. */
int ub_log_add_routine(UbLog *log, UbLogRoutine routine);
int ub_log_add_frame(UbLog *log, UbLogFrame frame);
int ub_log_add_call(UbLog *log, UbLogCall call);

/* Takes over its ranges. */
int ub_log_add_scope(UbLog *log, UbScope scope);

/* The innermost scope that holds the frame's own address, or UB_NONE. `is_left_out` goes by scope,
 * and may be NULL. */
int ub_scope_at(const UbLog *log, const UbLogFrame *frame, const bool *is_left_out);

/* The scope whose time it is. `holder`, which may be NULL, gets the frame that lies in it. */
int ub_owner_of(const UbLog *log, int frame, int *holder);

/* The same for all frames at once. The caller frees it. */
int *ub_list_owners(const UbLog *log, const bool *is_left_out);

/* The call that led to the innermost step of a path in that routine. Without such a step, as where
 * Python's frames have taken the interpreter's place, the last before the path's end. */
int ub_call_before(const UbLog *log, int call, int routine);

UbCodePlace ub_place_of_call(const UbLog *log, const UbLogCall *call);

#endif
