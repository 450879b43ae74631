/* A few instructions in the program that make one system call and then put the thread back as it
 * was. The tracer takes the thread out again when the call returns. If the tracer has gone by then,
 * the thread leaves by itself. */
#ifndef UBOUND_STUB_H
#define UBOUND_STUB_H

#include "runner/trace/registers.h"

enum { UB_SCRATCH_WORDS = 10 };

/* What a thread that leaves by itself finds as the result of its own call. */
typedef enum {
    UB_RESULT_STAYS,
    UB_RESULT_GROWS,
    UB_RESULT_IS_REPLACED,
    UB_CALL_IS_REPEATED
} UbResultUse;

typedef struct {
    UbSystemCall call;
    UbResultUse use;
    uint64_t scratch[UB_SCRATCH_WORDS]; /* for arguments that point to something */
} UbStubCall;

/* Where the scratch words will be, for a thread with that state. */
uint64_t ub_stub_scratch(const UbThreadState *state);

/* Makes the stopped thread, which has that state, do the call when it goes on. */
bool ub_stub_enter(pid_t tid, const UbThreadState *state, const UbStubCall *call);

typedef enum {
    UB_CALL_MADE,
    UB_CALL_IMPOSSIBLE,
    UB_CALL_OVERTAKEN /* by a signal; the thread's new wait status is still to be collected */
} UbCallOutcome;

/* Has the call made now. The thread is then as before, but has lost any signal that it was stopped
 * for. The scratch words are read back; the last is not the caller's to use. */
UbCallOutcome ub_call_in_thread(pid_t tid, const UbThreadState *state, UbStubCall *call,
                                int64_t *result);

/* With PTRACE_O_TRACESYSGOOD. */
bool ub_is_call_stop(int wait_status);

#endif
