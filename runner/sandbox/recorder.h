/* Runs a thread's own code in the sandbox, piece by piece, and records its path and addresses. */
#ifndef UBOUND_RECORDER_H
#define UBOUND_RECORDER_H

#include "runner/sandbox/sandbox.h"
#include "runner/symbols/code_map.h"
#include "runner/symbols/runtime_names.h"
#include "ubound/translate.h"

/* Straight code. It lies in one loop or in none, and a loop's header starts one. */
typedef struct {
    UbRange range; /* in the process */
    uint64_t bias;
    UbInstruction *instructions; /* decoded at their addresses in the process */
    int instruction_count, float_operations;
    const UbFunction *function; /* may be NULL */
    const UbLoop *loop;
    bool starts_iteration;
    const char *callee;   /* of the call that ends it; NULL if there is none, or it is not known */
    UbCallKind call_kind; /* by that name alone */
    bool is_of_runtime;
    GArray *accesses; /* UbLoggedAccess */
    int words;
} UbPiece;

typedef struct {
    const UbPiece *piece;
    uint64_t stack_pointer;
    const uint64_t *words;
} UbStep;

typedef struct {
    GArray *steps;
    const char *obstacle; /* why it cannot go on, or NULL; interned */
    bool met_denormals;
    uint64_t thread_base;
} UbRecording;

typedef struct {
    uint64_t address, size;
    const UbLoggedAccess *logged;
} UbAccess;

typedef struct UbRecorder UbRecorder;

/* Both must outlive it. */
UbRecorder *ub_recorder_new(UbSandbox *sandbox, UbCodeMap *map, pid_t pid);
void ub_recorder_free(UbRecorder *recorder);

/* Loads the sandbox, and starts an empty recording that lives until the next start. */
const UbRecording *ub_recorder_start(UbRecorder *recorder, pid_t tid, const UbThreadState *state,
                                     GError **error);

/* Goes on until the recording has that many steps, has touched that many pages, or meets an
 * obstacle. */
void ub_recorder_extend(UbRecorder *recorder, int steps, int pages);

/* Adds to the sandbox's script: back to the start, and on to just before that step. */
void ub_recorder_seek(UbRecorder *recorder, int step);

static inline const UbStep *ub_step(const UbRecording *recording, int index) {
    return &g_array_index(recording->steps, UbStep, index);
}

/* Replaces the array's UbAccess by the step's, in order. Those of a mask's idle lanes are among
 * them, and pushes and pops are not. */
void ub_list_accesses(const UbRecording *recording, const UbStep *step, GArray *accesses);

#endif
