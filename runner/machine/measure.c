/* Times the kernels. Others who share the machine can only slow a round down, so each figure is
 * the best of many short rounds, in several passes that a single burst cannot all spoil. */
#include <errno.h>
#include <math.h>
#include <sched.h>
#include <sys/mman.h>

#include "runner/machine/affinity.h"
#include "runner/machine/machine.h"
#include "runner/machine/processor.h"
#include "runner/machine/topology.h"

enum {
    PASSES = 4,
    ROUND_MICROSECONDS = 500,
    FIGURE_MICROSECONDS = 15000, /* in each pass */
    COLD_ROUNDS = 2,
    COLD_HOPS = 8192,
    COLD_NODE_BYTES = 256, /* beyond what a prefetcher of neighbouring lines brings */
    USUAL_LINE_BYTES = 64,
    BUFFER_BYTES = 64 << 20,
    HUGE_PAGE_BYTES = 2 << 20,
    MOST_TIMES_LEVEL_BELOW = 8,
};

static gint64 microseconds_for(UbKernel *kernel, UbSpan *span, size_t repeats) {
    gint64 start = g_get_monotonic_time();
    kernel(span, repeats);
    return g_get_monotonic_time() - start;
}

static double per_second(size_t repeats, gint64 microseconds) {
    return (double)repeats * G_USEC_PER_SEC / (double)MAX(microseconds, 1);
}

/* Repeats a second. Rounds grow until the clock can resolve them, which also warms the caches. */
static double best_rate(UbKernel *kernel, UbSpan span) {
    gint64 end = g_get_monotonic_time() + FIGURE_MICROSECONDS;
    double best = 0;
    for (size_t repeats = 1; best == 0 || g_get_monotonic_time() < end;) {
        gint64 taken = microseconds_for(kernel, &span, repeats);
        if (taken < ROUND_MICROSECONDS)
            repeats *= 2;
        else
            best = fmax(best, per_second(repeats, taken));
    }
    return best;
}

/* Flushing, unlike a large buffer, reaches memory whatever the size of the last cache. */
static double best_cold_rate(UbKernel *kernel, UbSpan span, size_t repeats) {
    double best = 0;
    for (int round = 0; round < COLD_ROUNDS; round++) {
        UbSpan cursor = span;
        ub_flush(span);
        best = fmax(best, per_second(repeats, microseconds_for(kernel, &cursor, repeats)));
    }
    return best;
}

/* Sattolo's shuffle: one cycle through all nodes, in an order that no prefetcher can guess. */
static void link_at_random(UbSpan span, size_t node_bytes) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    void **words = span.start;
    size_t count = span.bytes / node_bytes, step = node_bytes / sizeof *words;
    for (size_t i = 0; i < count; i++) {
        size_t other = i ? (size_t)g_rand_int_range(random, 0, (gint32)i) : 0;
        words[i * step] = words[other * step];
        words[other * step] = &words[i * step];
    }
}

static void keep_best(UbMachineLevel *level, double chases_per_second, double bytes_per_second) {
    level->latency_seconds =
        fmin(level->latency_seconds, 1 / (chases_per_second * UB_HOPS_PER_REPEAT));
    level->bytes_per_second = fmax(level->bytes_per_second, bytes_per_second);
}

/* Too large for the level below, yet small enough to stay in a cache that others use too. */
static size_t working_set(const UbMachine *machine, UbLevel level) {
    double below = level == UB_LEVEL_L1 ? NAN : machine->levels[level - 1].bytes;
    double bytes = fmin(machine->levels[level].bytes / 2, MOST_TIMES_LEVEL_BELOW * below);
    return (size_t)ceil(fmin(bytes, BUFFER_BYTES) / UB_READ_BLOCK_BYTES) * UB_READ_BLOCK_BYTES;
}

static void measure_cache(UbMachine *machine, UbLevel level, void *buffer) {
    UbSpan span = {buffer, working_set(machine, level)};
    double reads = best_rate(ub_read_kernel(), span);
    link_at_random(span, (size_t)machine->line_bytes);
    keep_best(&machine->levels[level], best_rate(ub_kernel_chase, span),
              reads * (double)span.bytes);
}

static void measure_memory(UbMachine *machine, void *buffer) {
    UbSpan span = {buffer, BUFFER_BYTES};
    link_at_random(span, COLD_NODE_BYTES);
    double chases = best_cold_rate(ub_kernel_chase, span, COLD_HOPS / UB_HOPS_PER_REPEAT);
    keep_best(&machine->levels[UB_LEVEL_MEMORY], chases,
              best_cold_rate(ub_read_kernel(), span, 1) * BUFFER_BYTES);
}

static void measure_core(UbMachine *machine) {
    const UbSpan none = {0};
    machine->hertz = fmax(machine->hertz, best_rate(ub_kernel_add, none) * UB_ADDITIONS_PER_REPEAT);
    for (int width = 0; width < UB_VECTOR_WIDTHS; width++) {
        UbKernel *kernel = ub_arithmetic_kernel(ub_vector_bytes(width));
        if (!kernel)
            continue;
        double lanes = (double)ub_vector_bytes(width) / sizeof(double);
        double *peak = &machine->operations_per_second[width];
        *peak = fmax(*peak, best_rate(kernel, none) * UB_ARITHMETIC_PER_REPEAT * lanes);
    }
}

static double balance_of(const UbMachine *machine) {
    double peak = NAN;
    for (int width = 0; width < UB_VECTOR_WIDTHS; width++)
        peak = fmax(peak, machine->operations_per_second[width]);
    return machine->levels[UB_LEVEL_MEMORY].bytes_per_second / sizeof(double) / peak;
}

static UbMachine unmeasured(void) {
    UbMachine machine = {.hertz = NAN, .line_bytes = USUAL_LINE_BYTES, .balance = NAN};
    for (int level = 0; level < UB_LEVEL_COUNT; level++)
        machine.levels[level] =
            (UbMachineLevel){.bytes = NAN, .latency_seconds = NAN, .bytes_per_second = NAN};
    for (int width = 0; width < UB_VECTOR_WIDTHS; width++)
        machine.operations_per_second[width] = NAN;
    return machine;
}

static void measure_all(UbMachine *machine, void *buffer) {
    /* Huge pages keep TLB misses out of the latencies, and fill the caches' sets evenly. */
    madvise(buffer, BUFFER_BYTES, MADV_HUGEPAGE);
    memset(buffer, 1, BUFFER_BYTES);
    for (int pass = 0; pass < PASSES; pass++) {
        measure_core(machine);
        for (UbLevel level = UB_LEVEL_L1; level < UB_LEVEL_MEMORY; level++)
            if (!isnan(machine->levels[level].bytes))
                measure_cache(machine, level, buffer);
        measure_memory(machine, buffer);
    }
    machine->balance = balance_of(machine);
}

bool ub_machine_measure(UbMachine *machine, GError **error) {
    const size_t mapped = BUFFER_BYTES + HUGE_PAGE_BYTES;
    char *mapping = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return ub_fail(error, UB_ERROR_FAILED, "cannot map %zu MiB to measure the machine: %s",
                       mapped >> 20, g_strerror(errno));
    *machine = unmeasured();
    int core = sched_getcpu();
    ub_describe_caches(UB_CORES_FOLDER, core, machine);
    UbAffinity affinity = ub_move_to_core(core);
    measure_all(machine, mapping + -(guintptr)mapping % HUGE_PAGE_BYTES);
    munmap(mapping, mapped);
    return ub_restore_affinity(&affinity) ||
           ub_fail(error, UB_ERROR_FAILED, "cannot restore the affinity: %s", g_strerror(errno));
}
