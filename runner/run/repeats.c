#include "runner/run/repeats.h"

#include <unistd.h>

#include "runner/judge/judge.h"
#include "runner/symbols/runtime_names.h"
#include "runner/trace/clock.h"

/* A program that has shown no code of its own after that many runs only starts and ends. */
enum { RUNS_TO_GIVE_UP = 60 };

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

bool ub_repeat_session(UbSession *session, int count, double seconds, UbRunEnding *ending,
                       GError **error) {
    off_t input_start = ub_input_start();
    int64_t start = g_get_monotonic_time();
    for (int run = 1, next_look = count;; run++) {
        if (!ub_session_run(session, ending, error))
            return false;
        bool has_time =
            ub_seconds_since(start) * (run + 1) / run <= seconds && !ending->has_stepped_aside;
        if ((run >= count && !has_time) || ending->signal || ub_session_await_exit(session) != 0 ||
            (run == next_look && !needs_more_runs(session)))
            return true;
        next_look = run == next_look ? (int)(run * growth_between_looks) + 1 : next_look;
        ub_rewind_input(input_start);
    }
}
