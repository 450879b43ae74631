/* No call can be made in a thread yet, which the callers allow for. See UB_HAS_RUN. */
#include <glib.h>

#include "runner/trace/stub.h"

uint64_t ub_stub_scratch(const UbThreadState *state) {
    return ub_thread_stack(state) - UB_SCRATCH_WORDS * sizeof(uint64_t);
}

bool ub_stub_enter(G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED const UbThreadState *state,
                   G_GNUC_UNUSED const UbStubCall *call) {
    return false;
}
