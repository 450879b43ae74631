#include "runner/compare/versions.h"

#include "runner/account/pairs.h"
#include "runner/compare/paired_runs.h"
#include "runner/judge/judge.h"
#include "runner/run/repeats.h"
#include "runner/trace/ending.h"

static const double overhead = 0.04;

typedef struct {
    UbSessionSetup setups[UB_VERSION_COUNT];
    UbSession *sessions[UB_VERSION_COUNT];
    off_t input_start;
} Versions;

static bool run_version(void *context, int version, GError **error) {
    Versions *versions = context;
    const char *name = versions->setups[version].program.argv[0];
    UbRunEnding ending;
    ub_rewind_input(versions->input_start);
    if (!ub_session_run(versions->sessions[version], &ending, error))
        return false;
    int status = ub_session_end_run(versions->sessions[version]);
    if (ending.signal)
        return ub_fail(error, UB_ERROR_FAILED, "interrupted");
    if (ending.has_stepped_aside)
        return ub_fail(error, UB_ERROR_INPUT,
                       "%s cannot be timed under a tracer; 'ubound run' says why", name);
    return ub_check_status(name, status, error);
}

static bool conclude(void *context, bool *is_settled, G_GNUC_UNUSED GError **error) {
    Versions *versions = context;
    const GArray *before = ub_session_run_seconds(versions->sessions[UB_BEFORE]);
    *is_settled = ub_may_stop(
        before->len,
        ub_paired_ratio(ub_session_run_seconds(versions->sessions[UB_AFTER]), before, 1));
    return true;
}

bool ub_run_versions(char **const commands[UB_VERSION_COUNT], double budget,
                     void (*show_progress)(const char *line), UbResult *results[UB_VERSION_COUNT],
                     GError **error) {
    Versions versions = {.input_start = ub_input_start()};
    for (int version = 0; version < UB_VERSION_COUNT; version++) {
        versions.setups[version] = (UbSessionSetup){
            .program = {(const char *const *)commands[version], .discards_output = true},
            .overhead = overhead};
        versions.sessions[version] = ub_session_new(&versions.setups[version]);
    }
    bool has_run = ub_run_in_pairs(&(UbPairedRuns){"Comparing", budget, run_version, conclude,
                                                   show_progress, .context = &versions},
                                   error);
    for (int version = 0; version < UB_VERSION_COUNT; version++) {
        results[version] = has_run ? ub_session_result(versions.sessions[version]) : NULL;
        if (has_run)
            ub_judge(results[version]);
        ub_session_free(versions.sessions[version]);
    }
    return has_run;
}
