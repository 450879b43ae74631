/* Runs a thread's own code in the sandbox, piece by piece, and records its path and addresses. */
#ifndef UBOUND_RECORDER_H
#define UBOUND_RECORDER_H

#include "runner/sandbox/pieces.h"

typedef struct {
    const UbPiece *piece;
    uint64_t stack_pointer;
    const uint64_t *words;
} UbStep;

typedef struct {
    GArray *steps;
    UbReason obstacle; /* why it could not go on */
    bool ran_out;      /* of the pages that were captured */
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

/* After a capture: starts an empty recording of up to that many steps, which lives until the next
 * start. `tid` is a living thread of the process, and `state` the one that was captured. */
const UbRecording *ub_recorder_start(UbRecorder *recorder, pid_t tid, const UbThreadState *state,
                                     int steps);

/* Goes on with it until about the deadline, on the clock of g_get_monotonic_time. True once it is
 * complete. */
bool ub_recorder_advance(UbRecorder *recorder, int64_t deadline);

/* As ub_pieces_learn. The recording may have to be advanced again. */
void ub_recorder_learn(UbRecorder *recorder, const UbFunction *function, uint64_t bias);

/* Ends the complete recording before that step. */
void ub_recorder_truncate(UbRecorder *recorder, int steps);

/* Readies the sandbox for running the real code of the complete recording, again and again. */
void ub_recorder_prepare_replays(UbRecorder *recorder);

/* Adds to the sandbox's script: back to the start, and on to just before that step. */
void ub_recorder_seek(UbRecorder *recorder, int step);

static inline const UbStep *ub_step(const UbRecording *recording, int index) {
    return &g_array_index(recording->steps, UbStep, index);
}

/* Replaces the array's UbAccess by the step's, in order. Those of a mask's idle lanes are among
 * them, and pushes and pops are not. */
void ub_list_accesses(const UbRecording *recording, const UbStep *step, GArray *accesses);

#endif
