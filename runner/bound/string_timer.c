/* Times a repeated string instruction on pieces of its own data that fit the L1 cache. Two lengths
 * give the time of an element, and so that of an instance of any length. */
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "runner/bound/bound.h"
#include "ubound/stopper.h"
#include "ubound/target.h"

enum { LONGEST_PIECE = 8192, ROUNDS = 16 };
enum { NOTHING, HALF, WHOLE, LENGTHS };

/* A piece that would pass the end of what is left starts earlier, at the same place in a line. */
static void set_piece(const UbSnapshot *snapshot, uint64_t elements, uint64_t width) {
    uint64_t left = ub_thread_register(snapshot->state, ub_target->repeat_count);
    uint64_t back =
        (elements > left ? (elements - left) * width : 0) & -(uint64_t)ub_target->line_size;
    UbRegister pointers[] = {ub_target->string_source, ub_target->string_destination};
    for (size_t i = 0; i < G_N_ELEMENTS(pointers); i++)
        ub_sandbox_set_register(snapshot->sandbox, pointers[i],
                                ub_thread_register(snapshot->state, pointers[i]) - back);
    ub_sandbox_set_register(snapshot->sandbox, ub_target->repeat_count, elements);
}

/* The first rounds warm the cache, and the slowest were interrupted. */
static double usual_cycles(const UbGuestCommand *const runs[ROUNDS]) {
    double cycles[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        cycles[round] = (double)runs[round]->run.cycles;
    gsl_sort(cycles, 1, ROUNDS);
    return gsl_stats_trmean_from_sorted_data(0.25, cycles, 1, ROUNDS);
}

/* Copies the pages that the longest piece may touch. */
static void fetch_data(const UbSnapshot *snapshot) {
    enum { PAGES_AROUND = LONGEST_PIECE / UB_PAGE + 1 };
    UbRegister pointers[] = {ub_target->string_source, ub_target->string_destination};
    for (size_t i = 0; i < G_N_ELEMENTS(pointers); i++)
        for (int page = -PAGES_AROUND; page <= PAGES_AROUND; page++)
            ub_sandbox_fetch(snapshot->sandbox,
                             &(uint64_t){ub_thread_register(snapshot->state, pointers[i]) +
                                         (uint64_t)((int64_t)page * UB_PAGE)},
                             1);
}

double ub_time_string(UbLoopPlace place, const UbSnapshot *snapshot, double length) {
    UbLoggedAccess access;
    ub_describe_string(place.loop->string, &access);
    g_autoptr(UbStopper) stopper = ub_loop_stopper_new(place.function, place.loop, false,
                                                       (UbStopperCells){GUEST_COUNT, GUEST_STOP});
    fetch_data(snapshot);
    ub_sandbox_rewind(snapshot->sandbox);
    uint64_t address =
        ub_sandbox_install(snapshot->sandbox, stopper->code, 0, ub_thread_pc(snapshot->state));
    if (!address)
        return NAN;
    length =
        fmax(isnan(length) ? (double)ub_thread_register(snapshot->state, ub_target->repeat_count)
                           : length,
             2);
    double whole = floor(fmin(length, (double)LONGEST_PIECE / access.width));
    const UbGuestCommand *runs[LENGTHS][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (int kind = WHOLE; kind >= NOTHING; kind--) {
            set_piece(snapshot, (uint64_t)whole * (uint64_t)kind / 2, (uint64_t)access.width);
            uint64_t code = kind == NOTHING ? ub_guest_address(ub_sandbox_memory(snapshot->sandbox),
                                                               ub_guest_stop)
                                            : address;
            runs[kind][round] = ub_sandbox_run(snapshot->sandbox, code, 0, GUEST_STOPPED);
        }
    if (!ub_sandbox_execute(snapshot->sandbox, NULL))
        return NAN;
    double per_element =
        (usual_cycles(runs[WHOLE]) - usual_cycles(runs[HALF])) / (whole - floor(whole / 2));
    double cycles =
        usual_cycles(runs[WHOLE]) - usual_cycles(runs[NOTHING]) + (length - whole) * per_element;
    return cycles > 0 ? cycles / length * ub_sandbox_seconds_per_cycle(snapshot->sandbox) : NAN;
}
