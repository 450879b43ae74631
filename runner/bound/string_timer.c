/* Times a repeated string instruction on pieces of its own data that fit the L1 cache. Two lengths
 * give the time of an element, and so that of an instance of any length. */
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "runner/bound/bound.h"
#include "ubound/target.h"

enum { LONGEST_PIECE = 8192, ROUNDS = 16 };
enum { NOTHING, HALF, WHOLE, LENGTHS };

/* A piece that would pass the end of what is left starts earlier, at the same place in a line. */
static void set_piece(const UbLab *lab, uint64_t elements, uint64_t width) {
    uint64_t left = ub_thread_register(lab->state, ub_target.repeat_count);
    uint64_t back =
        (elements > left ? (elements - left) * width : 0) & -(uint64_t)ub_target.line_size;
    UbRegister pointers[] = {ub_target.string_source, ub_target.string_destination};
    for (size_t i = 0; i < G_N_ELEMENTS(pointers); i++)
        ub_sandbox_set_register(lab->sandbox, pointers[i],
                                ub_thread_register(lab->state, pointers[i]) - back);
    ub_sandbox_set_register(lab->sandbox, ub_target.repeat_count, elements);
}

/* The first rounds warm the cache, and the slowest were interrupted. */
static double usual_cycles(const UbGuestCommand *const runs[ROUNDS]) {
    double cycles[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        cycles[round] = (double)runs[round]->run.cycles;
    gsl_sort(cycles, 1, ROUNDS);
    return gsl_stats_trmean_from_sorted_data(0.25, cycles, 1, ROUNDS);
}

bool ub_time_string(const UbProbe *stopper, const UbLab *lab, uint64_t bias, double length,
                    UbTiming *timing, GError **error) {
    const UbInstruction *string = &stopper->code->function->instructions[stopper->first];
    UbLoggedAccess access;
    UbPlacedCode placed;
    ub_describe_string(string, &access);
    if (!ub_place_code(stopper->code,
                       &(UbPlacementNeeds){bias, string->address + bias, stopper->entry, 0},
                       ub_sandbox_mappings(lab->sandbox), &placed, error))
        return false;
    ub_sandbox_install(lab->sandbox, &placed);
    g_bytes_unref(placed.bytes);
    length = fmax(
        isnan(length) ? (double)ub_thread_register(lab->state, ub_target.repeat_count) : length, 2);
    double whole = floor(fmin(length, (double)LONGEST_PIECE / access.width));
    const UbGuestCommand *runs[LENGTHS][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (int kind = WHOLE; kind >= NOTHING; kind--) {
            set_piece(lab, (uint64_t)whole * (uint64_t)kind / 2, (uint64_t)access.width);
            uint64_t code = kind == NOTHING
                                ? ub_guest_address(ub_sandbox_memory(lab->sandbox), ub_guest_stop)
                                : placed.address;
            runs[kind][round] = ub_sandbox_run(lab->sandbox, code, 0, GUEST_STOPPED);
        }
    if (!ub_sandbox_execute(lab->sandbox, error))
        return false;
    double per_element =
        (usual_cycles(runs[WHOLE]) - usual_cycles(runs[HALF])) / (whole - floor(whole / 2));
    double cycles =
        usual_cycles(runs[WHOLE]) - usual_cycles(runs[NOTHING]) + (length - whole) * per_element;
    *timing =
        (UbTiming){cycles / length * ub_sandbox_seconds_per_cycle(lab->sandbox), ROUNDS, false};
    return cycles > 0 || ub_fail(error, UB_ERROR_REFUSED, "is too short to be timed");
}
