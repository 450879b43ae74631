#include "runner/trace/calls.h"

#include "runner/trace/host.h"

#include <errno.h>
#include <glib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "runner/trace/proc.h"

enum { EVENT_SHIFT = 16, RESTART_WITHOUT_HANDLER = 514 /* the kernel's ERESTARTNOHAND */ };

/* A watch ends soon, because each call in it costs two stops. */
enum { WATCHED_CALLS = 24, MOST_CALLS_OF_LOADER = 5000 };

/* Each sleep and each stop adds one. */
static long count_sleeps(pid_t tid) {
    return ub_proc_status_field(tid, "voluntary_ctxt_switches");
}

bool ub_calls_are_in_transfer(const UbCalls *calls) {
    return calls->cut.own_signal || (calls->is_cut && ub_thread_call_result(&calls->cut.state) > 0);
}

bool ub_stop_could_cut_sleep(pid_t tid) {
    return ub_proc_state(tid) == UB_STATE_ASLEEP && ub_call_can_be_cut(ub_proc_sleeping_call(tid));
}

void ub_calls_note_sleep(UbCalls *calls, pid_t tid) {
    if (calls->is_cut || !ub_call_can_be_cut(ub_proc_sleeping_call(tid))) {
        calls->sleep_number = 0;
        return;
    }
    long number = count_sleeps(tid);
    if (number == calls->sleep_number)
        return;
    calls->sleep_number = number;
    calls->asleep_since = g_get_monotonic_time();
}

bool ub_calls_watch(UbCalls *calls) {
    bool is_new = calls->calls_to_watch == 0;
    calls->calls_to_watch = WATCHED_CALLS;
    return is_new;
}

void ub_calls_follow_loading(UbCalls *calls) {
    calls->calls_to_watch = MOST_CALLS_OF_LOADER;
    calls->loading = UB_LOADING_MAPS;
}

/* No later stop on the same way out must take the result for a cut one. */
static void let_result_stand(UbCalls *calls, pid_t tid, UbThreadState state) {
    if (!ub_is_restart(ub_thread_call_result(&state)))
        ub_thread_forget_call(&state);
    ub_thread_write(tid, &state);
    calls->is_cut = calls->is_in_stub = false;
}

static UbStopChange take_call_stop(UbCalls *calls, pid_t tid, const UbThreadState *state,
                                   bool awaits_interrupt) {
    bool enters = ub_thread_enters_call(state);
    if (enters && !calls->is_in_stub) {
        calls->entered_at = g_get_monotonic_time();
        if (ub_thread_system_call(state) == SYS_ptrace)
            return UB_STOP_TRACES;
    } else if (!calls->is_in_stub) {
        calls->loading = ub_follow_loading(calls->loading, tid, state);
        calls->calls_to_watch -=
            calls->loading == UB_LOADING_DONE ? calls->calls_to_watch : calls->calls_to_watch > 0;
        awaits_interrupt |= calls->loading == UB_LOADING_DONE;
        if (ub_call_may_be_cut(state))
            awaits_interrupt = true; /* at which it is examined */
        else
            calls->entered_at = 0;
    } else if (!enters) {
        calls->is_in_stub = false;
        if (ub_cut_call_advance(&calls->cut, ub_thread_call_result(state),
                                awaits_interrupt || ub_proc_has_signal_pending(tid)))
            ub_thread_write(tid, &calls->cut.state);
        else
            let_result_stand(calls, tid, calls->cut.state);
    }
    /* This stop has used up any interrupt. After another, the signals that are pending show. */
    if (awaits_interrupt || ((calls->is_cut || calls->stops_when_done) && !calls->is_in_stub))
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    bool follows = calls->is_in_stub || calls->calls_to_watch > 0;
    ptrace(follows ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL, NULL);
    return UB_STOP_GONE;
}

/* An interrupt that was sent as the thread entered the call would still cut it. */
static void postpone_call(pid_t tid, UbThreadState state) {
    enum { INSTRUCTION_SIZE = 4 };
    ub_thread_forget_call(&state);
    ub_thread_set_pc(&state, ub_thread_pc(&state) - INSTRUCTION_SIZE);
    ub_thread_write(tid, &state);
}

/* Where a cut call could not be finished, every call is watched so that no sample falls into one.
 */
static UbStopChange pass_call_stop(UbCalls *calls, pid_t tid, const UbThreadState *state,
                                   bool awaits_interrupt) {
    bool enters = ub_thread_enters_call(state);
    bool postpones = enters && awaits_interrupt && !calls->is_in_call;
    /* A postponed call counts as begun, or further samples could put it off for ever. */
    calls->is_in_call = enters || calls->is_postponed;
    calls->is_postponed = postpones;
    if (postpones)
        postpone_call(tid, *state);
    else if (awaits_interrupt && !enters)
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    ptrace(PTRACE_SYSCALL, tid, NULL, NULL);
    return UB_STOP_GONE;
}

static int64_t latest_start(const UbCalls *calls, pid_t tid) {
    if (calls->entered_at)
        return calls->entered_at;
    bool was_seen_asleep = calls->sleep_number && count_sleeps(tid) == calls->sleep_number + 1;
    return was_seen_asleep ? calls->asleep_since : g_get_monotonic_time();
}

static UbCutFinding examine(UbCalls *calls, pid_t tid, const UbThreadState *state) {
    UbCutFinding finding = ub_examine_call(tid, state, latest_start(calls, tid), &calls->cut);
    calls->is_cut = finding == UB_CUT;
    return finding;
}

UbStopChange ub_calls_take_stop(UbCalls *calls, pid_t tid, int wait_status, bool awaits_interrupt) {
    int event = wait_status >> EVENT_SHIFT, signal = WSTOPSIG(wait_status);
    UbThreadState state;
    if (!ub_thread_read(tid, &state))
        return ub_is_call_stop(wait_status) ? UB_STOP_GONE : UB_STOP_STAYS;
    if (!UB_HAS_RUN)
        return ub_is_call_stop(wait_status) ? pass_call_stop(calls, tid, &state, awaits_interrupt)
                                            : UB_STOP_STAYS;
    if (ub_is_call_stop(wait_status))
        return take_call_stop(calls, tid, &state, awaits_interrupt);
    if (event != 0 && event != PTRACE_EVENT_STOP) {
        *calls =
            (UbCalls){.calls_to_watch = event == PTRACE_EVENT_EXEC ? 0 : calls->calls_to_watch};
        return UB_STOP_STAYS;
    }
    if (calls->is_in_stub) { /* but has not begun its call */
        state = calls->cut.state;
        ub_thread_write(tid, &state);
        calls->is_in_stub = false;
    }
    if (ub_thread_pc(&state) != ub_thread_pc(&calls->cut.state))
        calls->cut.own_signal = 0;
    if (event == 0 && signal == calls->cut.own_signal) {
        calls->cut.own_signal = 0;
        return UB_STOP_LOST_SIGNAL;
    }
    bool is_interrupt = event == PTRACE_EVENT_STOP && signal == SIGTRAP;
    bool is_affected = calls->is_cut || ub_call_may_be_cut(&state);
    if (is_affected) {
        if (!is_interrupt && (event != 0 || !ub_proc_ignores_signal(tid, signal))) {
            let_result_stand(calls, tid, state);
            return UB_STOP_STAYS;
        }
        if (!calls->is_cut && examine(calls, tid, &state) == UB_CUT_UNKNOWN)
            return UB_STOP_GONE;
    }
    /* A call that the kernel restarts goes on with the same sleep. */
    if (calls->sleep_number && !calls->is_cut && ub_thread_call_result(&state) < 0 &&
        ub_thread_system_call(&state) >= 0)
        calls->sleep_number = count_sleeps(tid) + 1;
    return is_affected && !is_interrupt ? UB_STOP_LOST_SIGNAL : UB_STOP_STAYS;
}

int ub_calls_resume(UbCalls *calls, pid_t tid) {
    UbStubCall next;
    UbThreadState *state = &calls->cut.state;
    calls->entered_at = 0;
    if (calls->is_cut && ub_thread_read(tid, state)) {
        calls->is_in_stub =
            ub_cut_call_next(&calls->cut, &next) && ub_stub_enter(tid, state, &next);
        if (!calls->is_in_stub && ub_thread_call_result(state) == -EINTR)
            ub_thread_set_call_result(state, -RESTART_WITHOUT_HANDLER);
        if (!calls->is_in_stub)
            let_result_stand(calls, tid, *state);
    }
    return !UB_HAS_RUN || calls->is_in_stub || calls->calls_to_watch > 0 ? PTRACE_SYSCALL
                                                                         : PTRACE_CONT;
}
