/* What `--why` adds to a loop's result. As there, NAN and NULL are for what is not known, and a
 * record owns its strings. An iteration is one of the innermost loop that does most of the work. */
#ifndef UBOUND_DIAGNOSIS_H
#define UBOUND_DIAGNOSIS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "ubound/call_frame.h"
#include "ubound/machine.h"

typedef enum {
    UB_PATTERN_SEQUENTIAL, /* long runs of neighbouring lines */
    UB_PATTERN_STRIDED,    /* a steady step that skips lines */
    UB_PATTERN_SCATTERED,  /* single lines or short runs, in no order */
    UB_PATTERN_CHAINED,    /* scattered, and each address comes from the load before */
    UB_PATTERN_COUNT
} UbPattern;

typedef enum {
    UB_CAUSE_NONE,
    UB_CAUSE_FIRST_USE,
    UB_CAUSE_CAPACITY,
    UB_CAUSE_CONFLICT,
    UB_CAUSE_TLB,
    UB_CAUSE_SHARING, /* another thread takes its lines away */
    UB_CAUSE_COUNT
} UbMissCause;

/* Of cache lines that one thread writes and another uses. */
typedef enum {
    UB_SHARING_NONE,
    UB_SHARING_FALSE, /* they use different bytes */
    UB_SHARING_TRUE,
    UB_SHARING_COUNT
} UbSharingKind;

/* What a loop touches of one allocation, global or mapping. Addresses are of one process. */
typedef struct {
    int process;
    uint64_t start, end;           /* of the whole */
    uint64_t seen_start, seen_end; /* of what the recordings showed */
    const void *origin;            /* the same for allocations by one call path; may be NULL */
} UbStorage;

typedef struct {
    char *name;
    char *file; /* and line, of its most used reference */
    int line;
    char *object;     /* that holds the reference; NULL in a result that was read */
    uint64_t address; /* of the reference there */
    UbCallFrame *allocated_at;
    char *allocated_as; /* the variable there */
    GArray *storage;    /* UbStorage; empty in a result that was read */
    bool is_loaded, is_stored;
    int element_bytes; /* of its widest access */

    /* From recorded addresses. */
    UbPattern pattern;
    double stride;       /* bytes from one iteration to the next, where that is steady */
    double outer_stride; /* the same for the loop around, where the code shows a constant */
    double footprint;    /* bytes between the lowest and the highest address */
    double line_use;     /* the share of a line's bytes that is used while the loop is near it */
    double new_lines, new_pages; /* an iteration, that the recording had not touched before */
    double set_share;       /* the share of the L1 cache's sets that it uses, of those it could */
    char *shares_sets_with; /* an array that steps through the same sets at the same time */
    UbSharingKind sharing;
    bool is_atomic;          /* where it is shared */
    bool is_of_runtime;      /* a run time's own data, named after the call that uses it */
    char *shares_lines_with; /* what the other thread uses there, if that has another name */
    int set_sharers;         /* how many streams do, with its own */

    /* Timed with only this array out of the cache, at the level that its footprint suggests. */
    UbLevel level;
    double stall_seconds; /* an iteration */

    /* From ub_explain, for shared data: an iteration's loss that no such timing explains. */
    double sharing_seconds;

    /* From ub_explain. */
    double stall_share; /* of the time that misses cost the loop; the shares need not sum to 1 */
    UbMissCause cause;
} UbArrayResult;

typedef enum {
    UB_LIMIT_UNKNOWN,
    UB_LIMIT_BANDWIDTH,
    UB_LIMIT_LATENCY,
    UB_LIMIT_STRIDE,
    UB_LIMIT_CONFLICT,
    UB_LIMIT_SHARING,
    UB_LIMIT_DEPENDENCE,
    UB_LIMIT_DIVIDER,
    UB_LIMIT_BRANCHES,
    UB_LIMIT_FORWARDING,
    UB_LIMIT_DENORMALS,
    UB_LIMIT_THROUGHPUT,
    UB_LIMIT_COUNT
} UbLimit;

/* Experiments on the bound. */
typedef enum {
    UB_TRIAL_IN_L2,
    UB_TRIAL_IN_L3,
    UB_TRIAL_REGISTERS_ONLY,
    UB_TRIAL_ACCESSES_ONLY,
    UB_TRIAL_NO_DIVISIONS,
    UB_TRIAL_NO_REDUCTIONS,
    UB_TRIAL_CONTROL_ONLY,
    UB_TRIAL_LEARNT_BRANCHES, /* the same iterations, repeated until the predictor knows them */
    UB_TRIAL_FLUSHED_DENORMALS,
    UB_TRIAL_COUNT
} UbTrial;

typedef struct {
    char *kind, *text;
    char *change; /* the text without its place and gain */
    char *file;   /* and line, to open */
    int line;
    char *loop;       /* in the whole program's advice: the id of the entry that it is for */
    char *with;       /* the id of the loop to fuse with */
    double most_gain; /* as a factor on the speed of its loop, or of the program */
    bool is_timed;    /* that factor was timed, not modelled */
} UbAdvice;

typedef struct {
    double trials[UB_TRIAL_COUNT]; /* each one's time over that of the bound */

    /* For an iteration, from the recorded instructions. The last two use a table of latencies. */
    double instructions, float_operations;
    double chain_cycles, divider_cycles;
    double forwarding_stalls; /* loads that a recent store holds only a part of */
    double iterations;        /* in one run */
    bool has_vector_arithmetic;
    bool has_reduction; /* its longest chain is a sum or product in a register */
    bool has_calls, has_outer_loop;

    char *compiler;          /* as the debug information names it, with any flags */
    char *vectoriser_remark; /* why that left the loop scalar, where ubound built the source */

    /* From the code alone; see ubound/balance.h. */
    double balance;
    int reusable_loads; /* that scalar replacement would remove */
    int jam_factor;     /* for the loop around; 0 or 1 where it would not help */
    double balance_after_jam;

    /* The shares of its shared-access calls that go to its own rank, and that go to another with
     * few elements. */
    double local_accesses, small_accesses;

    GPtrArray *arrays; /* UbArrayResult; ub_explain puts the costliest first */

    /* From ub_explain. */
    UbLimit limit;
    bool limit_is_timed;
    GPtrArray *advice; /* UbAdvice, the best first */
} UbDiagnosis;

UbDiagnosis *ub_diagnosis_new(void);
void ub_diagnosis_free(UbDiagnosis *diagnosis);

/* Adds one about which nothing is known yet. The diagnosis owns it. */
UbArrayResult *ub_diagnosis_add_array(UbDiagnosis *diagnosis);

/* The same for a list of UbAdvice. */
GPtrArray *ub_advice_list_new(void);
UbAdvice *ub_advice_list_add(GPtrArray *list);

#endif
