/* What an experiment found. The measuring side fills in what it saw, runner/judge adds what follows
 * from that, and runner/report shows it.
 *
 * A number that was not measured is NAN, and a text that is not known is NULL. A record owns its
 * strings, which may hold any bytes. Seconds are CPU time, for one run. */
#ifndef UBOUND_RESULT_H
#define UBOUND_RESULT_H

#include <glib.h>
#include <stdbool.h>

#include "ubound/diagnosis.h"
#include "ubound/reason.h"

typedef enum { UB_ORIGINAL, UB_PATCHED, UB_SIDE_COUNT } UbSide;

typedef enum {
    UB_VERDICT_UNKNOWN,
    UB_VERDICT_CPU,
    UB_VERDICT_MIXED,
    UB_VERDICT_MEMORY,
    UB_VERDICT_COUNT
} UbVerdict;

typedef enum {
    UB_METHOD_NONE,
    UB_METHOD_TWIN,
    UB_METHOD_SCOUT,
    UB_METHOD_STATIC, /* the loop touches no array, so there is nothing to time */
    UB_METHOD_COUNT
} UbMethod;

typedef enum {
    UB_ENTRY_LOOP,
    UB_ENTRY_FUNCTION, /* recursion, and other code that is in no loop of its own */
    UB_ENTRY_POOL,     /* many small pieces, judged together */
    UB_ENTRY_UNSTATED, /* a loop, in a result that was stored without kinds */
    UB_ENTRY_KIND_COUNT
} UbEntryKind;

typedef enum {
    UB_COUNTER_CYCLES,
    UB_COUNTER_INSTRUCTIONS,
    UB_COUNTER_L1_MISSES,
    UB_COUNTER_L2_MISSES,
    UB_COUNTER_L3_MISSES,
    UB_COUNTER_COUNT
} UbCounter;

typedef struct {
    double estimate, low, high; /* 95% */
} UbInterval;

/* The error that all entries of a `run` have in common, as the logarithm of a factor. Each of their
 * intervals includes it, as the root of the sum of its square and that of the entry's own. */
#define UB_METHOD_ERROR 0.08

/* A twin does no more work than its loop, so one that is this much slower is not like it. */
#define UB_UNFAITHFUL_BELOW 0.75

/* A hot loop as text. Each list may be NULL. */
typedef struct {
    int first_line;
    char **source;
    char **original; /* its instructions */
    char **patched;  /* what the twin has in the place of each; "" for nothing */
} UbLoopCode;

/* Time in a parallel run time, under one call of the program's. */
typedef struct {
    char *callee;          /* NULL where a thread of the run time itself idles */
    char *function, *file; /* of the call */
    int line;
    bool is_access; /* it reads or writes shared data; otherwise it synchronises or communicates */
    double seconds;
} UbWaitResult;

/* One rank of an MPI or PGAS job. Its times include waiting for a processor, as its own timers do,
 * and leave out the run time's start and end. The shares sum to 1. */
typedef struct {
    int rank;
    char *host;
    double seconds; /* of its main thread */
    double waiting_share;
    double working_seconds; /* CPU time of all its threads, while they did not wait */
    GPtrArray *waits;       /* UbWaitResult, the longest first */
    bool has_ended;
    int wait_status;

    /* From ub_judge. Time without a verdict counts as computing. */
    double stall_share, computing_share;
    double judged_share; /* in entries with a verdict: the stalls, and a part of the computing */
} UbRankResult;

/* What one rank spent in a loop, without shared-access calls. */
typedef struct {
    UbRankResult *rank;
    double seconds;
    double headroom; /* NAN where too little was seen to tell it from the other ranks' */
} UbRankPart;

/* One of the pieces of a pool. */
typedef struct {
    char *function, *file;
    int line; /* 0 if unknown */
    double seconds;
    double time_share; /* of the program; from ub_judge */
} UbMember;

/* One way by which an entry is reached. */
typedef struct {
    GPtrArray *path; /* without the entry's own function; a pool has none */
    double seconds;
    UbInterval headroom; /* ub_judge makes it NAN unless it supports a verdict */

    /* From ub_judge. */
    double time_share; /* of the program */
    UbVerdict verdict;
} UbCaller;

typedef enum {
    UB_ALLOCATOR_UNKNOWN,
    UB_ALLOCATOR_MALLOC, /* the C library's, also under `new` and `allocate` */
    UB_ALLOCATOR_MMAP,
    UB_ALLOCATOR_COUNT
} UbAllocator;

/* Memory on which an entry takes page faults. */
typedef struct {
    char *name;
    UbCallFrame *allocated_at;
    UbAllocator allocator;
    double seconds;
    double refault_seconds; /* of those; see UbLoopResult */
} UbFaultSource;

/* A timeline has the CPU seconds in each of this many equal parts of the run's elapsed time. */
enum { UB_TIMELINE_STEPS = 40 };

/* Of a program that is run again and again, the first this many runs keep their own times. */
enum { UB_MOST_REPEATS = 64 };

typedef enum {
    UB_OUTCOME_NONE,
    UB_OUTCOME_GAIN,
    UB_OUTCOME_LOSS,
    UB_OUTCOME_NOT_TRIED,
    UB_OUTCOME_COUNT
} UbOutcome;

/* A change that `ubound try` has considered. */
typedef struct {
    char *kind;
    char *loop; /* its id, or NULL */
    UbOutcome outcome;
    char *reason;       /* why it was not tried */
    UbInterval speedup; /* of the program's elapsed time */
    int pairs;
    char *how;       /* the settings and the edits */
    GStrv settings;  /* NAME=VALUE, for the environment; may be NULL */
    GStrv edits;     /* each with its place; may be NULL */
    bool is_checked; /* it has been seen to keep the program's output */
} UbTriedChange;

/* An entry. A function's id is its name. A pool has an id and a function, such as "(small loops)",
 * and no object or line. */
typedef struct {
    UbEntryKind kind;
    char *id;
    char *function, *source_function;
    char *object; /* the executable or library that holds it */
    char *file;
    int line; /* 0 if unknown */
    UbMethod method;
    double seconds;      /* in user mode; may be 0 where it has kernel time */
    GArray *run_seconds; /* double: the same in each repeat; may be NULL */
    char *variant;
    bool partial;
    UbInterval measured; /* the headroom before the verdict rules; NAN without a bound */
    int samples;
    UbReason reason;     /* why there is no verdict; ub_judge keeps it, or may give its own */
    char *reason_detail; /* may be NULL */
    UbLoopCode code;

    /* From `run`. An iteration is one of the innermost loop that does most of the work. */
    GPtrArray *members;    /* UbMember, the largest of a pool; ub_judge sorts them */
    int member_count;      /* of all its pieces, listed or not */
    double kernel_seconds; /* on its behalf; a part of the result's, and none of `seconds` */
    double page_faults;
    /* Of its kernel time: giving memory back, and the faults of getting that again. */
    double refault_seconds;
    GPtrArray *fault_sources; /* UbFaultSource; ub_judge puts the costliest first */
    GPtrArray *callers;       /* UbCaller; ub_judge puts the largest first */
    GArray *timeline;         /* double; NULL for a cold entry */
    bool is_in_library;
    char *measured_with; /* the id of the loop around it, if the two were measured as one */
    char *callee;        /* memcpy or its like, if the entry has only the time in that */
    double trip_count;
    double iteration_seconds;     /* of the original */
    double bytes_per_second;      /* that its loads and stores move, whether they miss or not */
    double operations_per_second; /* floating-point; a fused multiply-add is one */
    double other_headroom;        /* by the other method, where both were used */
    int vector_bytes;             /* of its widest operation on data; 0 if unknown */
    bool is_disturbed;            /* by so many signals that their cost may pass for misses */
    bool stays_in_l1;             /* its data, as the recorded addresses show */
    bool is_waiting;              /* it spins until another thread acts */
    bool is_parallel_region;      /* the compiler has outlined it for OpenMP */
    int threads;                  /* that spent time in it; 0 if unknown */
    double elapsed_seconds;       /* of the thread with the most time in it */
    double least_seconds;         /* and with the least */
    double access_seconds;  /* of its seconds, in shared-access calls; `measured` lacks these */
    GArray *rank_parts;     /* UbRankPart; NULL without ranks, and in a result that was read */
    UbDiagnosis *diagnosis; /* with --why, for a loop that was measured; else NULL */

    /* From ub_judge. */
    double time_share;
    double bound_seconds;
    double gain_seconds;  /* NAN without a verdict */
    double stall_seconds; /* with shared-access calls: what the rest loses to misses */
    UbInterval headroom;
    UbVerdict verdict;
    bool borderline;
} UbLoopResult;

typedef struct {
    char **command; /* NULL for a side that did not run */
    double cpu_seconds, wall_seconds;
    double counts[UB_COUNTER_COUNT];
    GArray *run_seconds, *run_wall_seconds; /* double: those two in each repeat; may be NULL */
} UbProgramResult;

/* Shares of the CPU time, which sum to 1. */
typedef struct {
    double judged, unknown, outside_loops, kernel, waiting;
} UbTimeAccount;

typedef struct {
    UbProgramResult programs[UB_SIDE_COUNT];
    int runs;    /* of each program */
    int samples; /* of the original, in all runs */
    int threads;
    double kernel_seconds;
    double waiting_seconds; /* in a run time, other than those of a loop's access_seconds */
    double page_faults;
    GArray *kernel_timeline; /* double; may be NULL */
    char **under;            /* the functions to whose calls all times are confined, or NULL */
    double overhead_seconds; /* elapsed: while ubound held the threads, and before and after */
    double data_bytes;       /* the most resident memory of one process, without mapped files */
    char *host;
    bool has_ended;     /* from `run`: the report covers the program up to its end */
    int wait_status;    /* where it has ended */
    UbMachine *machine; /* NULL if it has not been measured */
    char *no_counters_reason;
    GPtrArray *warnings; /* strings; ub_result_warn adds one */
    GPtrArray *loops;    /* UbLoopResult; ub_judge puts the hottest first */
    GPtrArray *waits;    /* UbWaitResult, the longest first */
    GPtrArray *ranks;    /* UbRankResult, by rank */
    int rank_count;      /* of the whole job; 0 if unknown */

    GPtrArray *advice; /* UbAdvice, the best first; from ub_explain */

    /* From `try`. */
    GPtrArray *trials;       /* UbTriedChange, the best first */
    UbTriedChange *together; /* all that gained, if those are several; else NULL */

    /* From ub_judge. */
    UbTimeAccount time;
    double imbalance;    /* the busiest rank's time without waiting, over the mean of all */
    UbInterval headroom; /* allows for the time that was not judged; `high` may be INFINITY */
} UbResult;

UbResult *ub_result_new(void);
void ub_result_free(UbResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbResult, ub_result_free)

/* Adds a loop about which nothing is known yet. The result owns it. */
UbLoopResult *ub_result_add_loop(UbResult *result);

UbRankResult *ub_result_add_rank(UbResult *result);
void ub_sort_ranks(UbResult *result);

/* To the list of a result or of a rank. */
UbWaitResult *ub_add_wait(GPtrArray *waits);

/* Sums those of the same source line and callee, and keeps at most that many, the longest first. */
void ub_condense_waits(GPtrArray *waits, guint most);
enum { UB_MOST_WAITS = 32, UB_MOST_WAITS_OF_RANK = 5 };

/* For one that is in no result. Freeing accepts NULL. */
UbLoopResult *ub_loop_result_new(void);
void ub_loop_result_free(UbLoopResult *loop);

/* Replaces the entry's reason. The detail is copied, and may be NULL. */
void ub_set_reason(UbLoopResult *entry, UbReason reason, const char *detail);

/* The same, from a sentence. One that is in no table is kept whole. */
void ub_set_reason_sentence(UbLoopResult *entry, const char *sentence);

/* Its reason as a sentence, or NULL if it has none. The caller owns the result. */
char *ub_entry_reason(const UbLoopResult *entry);

/* Adds one about which nothing is known yet. The entry owns it. */
UbMember *ub_add_member(UbLoopResult *entry);

/* For one that has been taken out of its entry. */
void ub_member_free(UbMember *member);

/* These add to the entry's like record, or make one. They take over what the argument holds. */
void ub_add_caller(UbLoopResult *entry, UbCaller caller);
void ub_add_fault_source(UbLoopResult *entry, UbFaultSource source);

/* Adds that multiple of a timeline to another. Either may be NULL. */
void ub_add_timeline(GArray **sum, const GArray *part, double weight);

/* One that is not tried yet. Freeing accepts NULL. */
UbTriedChange *ub_tried_change_new(const char *kind);
void ub_tried_change_free(UbTriedChange *change);

/* Appends to a list that may be NULL, unless it is full. */
void ub_note_repeat(GArray **seconds, double more);

/* A sum that starts as NAN stays so until one of its parts is known. */
void ub_add_if_known(double *sum, double part);

/* Adds a warning, unless the result has the same one already. */
void ub_result_warn(UbResult *result, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
