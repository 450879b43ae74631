#include "runner/why/replays.h"

#include <math.h>

enum { LEARNT_INSTRUCTIONS = 2500, LESSONS = 24, TIMED_LESSONS = 4 };

typedef struct {
    const UbSubject *subject;
    const UbSlicePlan *plan;
    const UbArrays *arrays;
    const UbReplay *replay;
} Pass;

static bool is_far(const Pass *pass, uint64_t line) {
    if (!pass->replay || pass->replay->level == UB_LEVEL_L1)
        return false;
    const UbArray *array = ub_array_of_line(pass->arrays, line);
    return array && (!pass->replay->array || array == pass->replay->array);
}

static GArray *select_lines(const Pass *pass, int first, int count, bool far) {
    GArray *lines = g_array_sized_new(false, false, sizeof(uint64_t), (guint)count + 1);
    for (int i = first; i < first + count; i++) {
        uint64_t line = g_array_index(pass->plan->lines, uint64_t, i);
        g_array_append_vals(lines, &line, is_far(pass, line) == far);
    }
    return lines;
}

static bool has_room(const Pass *pass) {
    return ub_sandbox_has_room(pass->subject->snapshot->sandbox,
                               GUEST_POOL_PAGES + 2 * (int)pass->plan->slices->len,
                               2 * sizeof(uint64_t) * pass->plan->lines->len);
}

static void place_far_lines(const Pass *pass, const UbMachine *machine) {
    UbSandbox *sandbox = pass->subject->snapshot->sandbox;
    UbLevel level = pass->replay->level;
    g_autoptr(GArray) lines = select_lines(pass, 0, (int)pass->plan->lines->len, true);
    if (level == UB_LEVEL_MEMORY) {
        ub_sandbox_flush(sandbox, (uint64_t *)lines->data, (int)lines->len);
    } else if (level != UB_LEVEL_L1) {
        ub_sandbox_touch(sandbox, (uint64_t *)lines->data, (int)lines->len);
        ub_sandbox_evict(sandbox, machine->levels[level - 1].bytes);
    }
}

/* Returns the steps of the long slices. An empty run first brings back evicted code. */
static GPtrArray *script_slices(const Pass *pass, int most_instructions, int *instructions) {
    const UbSubject *subject = pass->subject;
    UbSandbox *sandbox = subject->snapshot->sandbox;
    GPtrArray *timed = g_ptr_array_new();
    ub_scout_run(subject->scout, subject->snapshot, subject->trace,
                 &(UbSlice){.kind = UB_SLICE_UNTIMED});
    *instructions = 0;
    for (guint w = 0; w < pass->plan->slices->len && *instructions < most_instructions; w++) {
        const UbSlice *slice = &g_array_index(pass->plan->slices, UbSlice, w);
        g_autoptr(GArray) near = select_lines(pass, slice->first_line, slice->line_count, false);
        ub_sandbox_touch(sandbox, (uint64_t *)near->data, (int)near->len);
        const UbGuestCommand *step =
            ub_scout_run(subject->scout, subject->snapshot, subject->trace, slice);
        if (slice->kind == UB_SLICE_LONG) {
            g_ptr_array_add(timed, (void *)step);
            *instructions += slice->instructions;
        }
    }
    return timed;
}

static double time_pass(const Pass *pass, const UbMachine *machine, int most_instructions) {
    const UbSubject *subject = pass->subject;
    if (!ub_sandbox_is_alive(subject->snapshot->sandbox) || !has_room(pass))
        return NAN;
    ub_recorder_seek(subject->snapshot->recorder, ub_arrival(subject->trace, 0)->step);
    if (pass->replay)
        place_far_lines(pass, machine);
    int instructions = 0;
    g_autoptr(GPtrArray) timed = script_slices(pass, most_instructions, &instructions);
    if (!ub_sandbox_execute(subject->snapshot->sandbox, NULL))
        return NAN;
    double cycles = 0;
    for (guint i = 0; i < timed->len; i++) {
        const UbGuestCommand *step = timed->pdata[i];
        cycles += step->run.new_pages
                      ? NAN
                      : (double)step->run.cycles - ub_scout_overhead_cycles(subject->scout);
    }
    return cycles / instructions * pass->plan->instructions_per_iteration *
           ub_sandbox_seconds_per_cycle(subject->snapshot->sandbox);
}

static UbSlicePlan *plan_of(const UbSubject *subject) {
    return ub_scout_plan(subject->scout, subject->snapshot, subject->trace);
}

void ub_time_replays(const UbSubject *subject, const UbArrays *arrays, const UbMachine *machine,
                     UbReplay *replays, int count) {
    g_autoptr(UbSlicePlan) plan = plan_of(subject);
    for (int i = 0; i < count; i++)
        replays[i].seconds =
            plan ? time_pass(&(Pass){subject, plan, arrays, &replays[i]}, machine, G_MAXINT) : NAN;
}

double ub_time_learnt_path(const UbSubject *subject) {
    g_autoptr(UbSlicePlan) plan = plan_of(subject);
    double sum = plan ? 0 : NAN;
    for (int lesson = 0; plan && lesson < LESSONS; lesson++) {
        double seconds = time_pass(&(Pass){subject, plan, NULL, NULL}, NULL, LEARNT_INSTRUCTIONS);
        sum += lesson >= LESSONS - TIMED_LESSONS ? seconds : 0;
    }
    return sum / TIMED_LESSONS;
}

double ub_time_flushed_denormals(const UbSubject *subject) {
    g_autoptr(UbSlicePlan) plan = plan_of(subject);
    if (!plan)
        return NAN;
    const Pass pass = {subject, plan, NULL, NULL};
    uint8_t *vectors = ub_sandbox_memory(subject->snapshot->sandbox)->first_vectors;
    time_pass(&pass, NULL, G_MAXINT);
    double before = time_pass(&pass, NULL, G_MAXINT);
    uint32_t own = ub_guest_swap_flushing(vectors, UINT32_MAX);
    double flushed = time_pass(&pass, NULL, G_MAXINT);
    ub_guest_swap_flushing(vectors, own);
    return flushed / sqrt(before * time_pass(&pass, NULL, G_MAXINT));
}
