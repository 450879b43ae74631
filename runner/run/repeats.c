#include "runner/run/repeats.h"

#include <unistd.h>

#include "runner/judge/judge.h"
#include "runner/symbols/runtime_names.h"
#include "runner/trace/clock.h"

/* A program that has shown no code of its own after that many runs only starts and ends. */
enum { RUNS_TO_GIVE_UP = 100 };

enum { FEWEST_SAMPLES = 60 };

static const double most_wanting = 0.2, widest_spread = 1.5, growth_between_looks = 1.4;

off_t ub_input_start(void) {
    return lseek(STDIN_FILENO, 0, SEEK_CUR);
}

void ub_rewind_input(off_t start) {
    if (start >= 0)
        lseek(STDIN_FILENO, start, SEEK_SET);
}

static bool wants_evidence(const UbLoopResult *entry) {
    return entry->reason == UB_REASON_TOO_LITTLE_TIME || entry->reason == UB_REASON_ENDED_SOON ||
           entry->reason == UB_REASON_TOO_FEW_SAMPLES || entry->reason == UB_REASON_TOO_NOISY ||
           (entry->borderline && entry->headroom.high > widest_spread * entry->headroom.low);
}

static bool is_of_program(const UbLoopResult *entry) {
    return entry->object ? ub_kind_of_file(entry->object) != UB_CODE_SYSTEM
                         : entry->verdict != UB_VERDICT_UNKNOWN;
}

bool ub_needs_more_runs(const UbResult *result) {
    double all = 0, wanting = 0;
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *entry = result->loops->pdata[i];
        if (!is_of_program(entry) || entry->seconds == 0)
            continue;
        if (all == 0 &&
            (wants_evidence(entry) || (result->runs > 1 && entry->samples < FEWEST_SAMPLES)))
            return true;
        all += entry->seconds;
        wanting += wants_evidence(entry) ? entry->seconds : 0;
    }
    return all > 0 ? wanting > most_wanting * all : result->runs < RUNS_TO_GIVE_UP;
}

static bool needs_more_runs(UbSession *session) {
    g_autoptr(UbResult) result = ub_session_result(session);
    ub_judge(result);
    return ub_needs_more_runs(result);
}

/* A program may find its own output, and refuse to write over it or skip its work. */
static bool was_like_first_run(UbSession *session) {
    static const double least_share = 0.25, noise_seconds = 0.01;
    const GArray *seconds = ub_session_run_seconds(session);
    return ub_session_await_exit(session) == 0 &&
           g_array_index(seconds, double, seconds->len - 1) + noise_seconds >=
               least_share * g_array_index(seconds, double, 0);
}

UbResult *ub_repeat_session(UbSession *session, int count, double seconds, UbRunEnding *ending,
                            GError **error) {
    off_t input_start = ub_input_start();
    int64_t start = g_get_monotonic_time();
    g_autoptr(UbResult) earlier = NULL;
    for (int run = 1, next_look = count;; run++) {
        if (!ub_session_run(session, ending, error))
            return NULL;
        if (earlier && !ending->signal && !was_like_first_run(session)) {
            ending->is_discarded = true;
            ub_result_warn(earlier, "the program failed or did less when it was run again, so "
                                    "those repeats are left out; give it more work");
            return g_steal_pointer(&earlier);
        }
        bool has_time =
            ub_seconds_since(start) * (run + 1) / run <= seconds && !ending->has_stepped_aside;
        if ((run >= count && !has_time) || ending->signal || ub_session_await_exit(session) != 0 ||
            (run == next_look && !needs_more_runs(session)))
            return ub_session_result(session);
        if (run == count)
            earlier = ub_session_result(session);
        next_look = run == next_look ? (int)(run * growth_between_looks) + 1 : next_look;
        ub_rewind_input(input_start);
    }
}
