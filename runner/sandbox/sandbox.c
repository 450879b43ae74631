/* The sandbox's life, and the steps of its scripts. */

#include <gsl/gsl_statistics_double.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "runner/inject/placement.h"
#include "runner/machine/affinity.h"
#include "runner/sandbox/script.h"
#include "ubound/target.h"

enum { FIRST_TICK_MICROSECONDS = 60, LOADS_PER_CALIBRATION = 32 };

UbSandbox *ub_sandbox_new(int program_memory, GError **error) {
    UbSandbox *sandbox = g_new(UbSandbox, 1);
    *sandbox = (UbSandbox){.core = -1,
                           .kind = ub_core_kind(UB_CORES_FOLDER, sched_getcpu()),
                           .installed = g_array_new(false, false, sizeof(UbRange)),
                           .kept = ub_kept_pages_new(),
                           .has_stale_code = true,
                           .altered_code = g_array_new(false, false, sizeof(uint64_t)),
                           .spare_pages = g_array_new(false, false, sizeof(uint64_t)),
                           .copies = g_hash_table_new(NULL, NULL),
                           .first_time = g_get_monotonic_time(),
                           .first_cycle = ub_read_cycles(),
                           .loads_since_calibration = LOADS_PER_CALIBRATION};
    if (!ub_guest_process_start(&sandbox->guest, program_memory, error)) {
        ub_sandbox_free(sandbox);
        return NULL;
    }
    sandbox->memory = sandbox->guest.memory;
    ub_sandbox_start_empty(sandbox);
    return sandbox;
}

void ub_sandbox_free(UbSandbox *sandbox) {
    if (!sandbox)
        return;
    ub_guest_process_end(&sandbox->guest);
    g_clear_pointer(&sandbox->holes, g_array_unref);
    g_clear_pointer(&sandbox->mappings, g_array_unref);
    ub_kept_pages_clear(&sandbox->kept);
    g_array_unref(sandbox->altered_code);
    g_array_unref(sandbox->installed);
    g_array_unref(sandbox->spare_pages);
    g_hash_table_unref(sandbox->copies);
    g_free(sandbox);
}

bool ub_sandbox_is_alive(const UbSandbox *sandbox) {
    return sandbox->guest.pid > 0;
}

UbGuestMemory *ub_sandbox_memory(const UbSandbox *sandbox) {
    return sandbox->memory;
}

const GArray *ub_sandbox_mappings(const UbSandbox *sandbox) {
    return sandbox->mappings;
}

bool ub_sandbox_has_room(const UbSandbox *sandbox, int steps, size_t bytes) {
    enum { RESERVE = 16 };
    return sandbox->steps + steps + RESERVE < UB_GUEST_COMMANDS &&
           sandbox->data_bytes + bytes + UB_PAGE < sizeof sandbox->memory->data;
}

void ub_sandbox_move_to_core(UbSandbox *sandbox, int core) {
    if (core != sandbox->core && ub_sandbox_is_alive(sandbox))
        ub_pin_to_core(sandbox->guest.pid, core);
    sandbox->core = core;
}

void ub_sandbox_set_core_kind(UbSandbox *sandbox, UbCoreKind kind) {
    if (!ub_is_same_core_kind(kind, sandbox->kind))
        sandbox->loads_since_calibration = LOADS_PER_CALIBRATION;
    sandbox->kind = kind;
}

UbCoreKind ub_sandbox_core_kind(const UbSandbox *sandbox) {
    return sandbox->kind;
}

/* Where ticks are slow, as under emulation, close ones would leave the code no time to run. */
int ub_sandbox_tick_period(const UbSandbox *sandbox, int shortest) {
    enum { TICK_COSTS = 7, LONGEST_MICROSECONDS = 5000 };
    double cost = sandbox->tick_cost * ub_sandbox_seconds_per_cycle(sandbox) * G_USEC_PER_SEC;
    return (int)CLAMP(TICK_COSTS * cost, shortest, LONGEST_MICROSECONDS);
}

void ub_sandbox_write(UbSandbox *sandbox, uint64_t address, const void *bytes, size_t size) {
    add_copy(sandbox, address, GSIZE_TO_POINTER(add_data(sandbox, bytes, size)), size);
}

void ub_sandbox_set_register(UbSandbox *sandbox, UbRegister reg, uint64_t value) {
    ub_sandbox_write(sandbox, (uint64_t)(ub_guest_cell(sandbox->memory, GUEST_REGISTERS) + reg),
                     &value, sizeof value);
}

uint64_t ub_sandbox_register(const UbSandbox *sandbox, UbRegister reg) {
    return ub_guest_cell(sandbox->memory, GUEST_REGISTERS)[reg];
}

const void *ub_sandbox_read(UbSandbox *sandbox, uint64_t address, size_t size) {
    g_autofree void *room = g_malloc0(size);
    uint64_t copy = add_data(sandbox, room, size);
    add_copy(sandbox, copy, GSIZE_TO_POINTER(address), size);
    return GSIZE_TO_POINTER(copy);
}

uint64_t ub_sandbox_install(UbSandbox *sandbox, const UbCode *code, uint64_t bias, uint64_t near) {
    enum { REACH = 1 << 30 };
    UbRoomNeeds needs = {
        {near - MIN(near, REACH), near + REACH}, near, .size = (uint64_t)code->size};
    UbRange pages = ub_find_free_pages(sandbox->mappings, sandbox->installed, &needs);
    g_autofree uint8_t *bytes = g_malloc0((size_t)code->size);
    if (!pages.end || !ub_sandbox_has_room(sandbox, 2, (size_t)code->size) ||
        !ub_code_link(code, pages.start, bias, bytes))
        return 0;
    g_array_append_val(sandbox->installed, pages);
    for (uint64_t page = pages.start; page < pages.end; page += UB_PAGE)
        g_array_append_val(sandbox->spare_pages, page);
    add_call(sandbox, (UbSystemCall){SYS_mmap,
                                     {pages.start, pages.end - pages.start,
                                      PROT_READ | PROT_WRITE | PROT_EXEC,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, UINT64_MAX, 0}});
    ub_sandbox_write(sandbox, pages.start, bytes, (size_t)code->size);
    return pages.start;
}

void ub_sandbox_touch(UbSandbox *sandbox, const uint64_t *addresses, int count) {
    uint64_t list = add_data(sandbox, addresses, (size_t)count * sizeof *addresses);
    add_step(sandbox, (UbGuestCommand){GUEST_TOUCH, .words = {list, (uint64_t)count}});
}

void ub_sandbox_flush(UbSandbox *sandbox, const uint64_t *addresses, int count) {
    uint64_t list = add_data(sandbox, addresses, (size_t)count * sizeof *addresses);
    add_step(sandbox, (UbGuestCommand){GUEST_FLUSH, .words = {list, (uint64_t)count}});
}

void ub_sandbox_evict(UbSandbox *sandbox, double cache_bytes) {
    uint64_t size = (uint64_t)MIN(3 * cache_bytes, (double)sizeof sandbox->memory->pool);
    add_step(sandbox,
             (UbGuestCommand){GUEST_SWEEP, .words = {(uint64_t)sandbox->memory->pool, size}});
}

const UbGuestCommand *ub_sandbox_run(UbSandbox *sandbox, uint64_t address, uint64_t budget,
                                     int ending) {
    return add_step(sandbox,
                    (UbGuestCommand){GUEST_RUN, .run = {address, budget, (uint64_t)ending}});
}

void ub_sandbox_fix_branch_history(UbSandbox *sandbox) {
    enum { BRANCHES = 100 };
    sandbox->memory->commands[sandbox->steps - 1].run.first_branches = BRANCHES;
}

static void set_timer(UbSandbox *sandbox, int first, int period) {
    struct itimerval timer = {.it_value.tv_usec = first, .it_interval.tv_usec = period};
    add_call(sandbox,
             (UbSystemCall){SYS_setitimer, {ITIMER_REAL, add_data(sandbox, &timer, sizeof timer)}});
}

void ub_sandbox_run_ticks(UbSandbox *sandbox, uint64_t address, int ticks, int microseconds) {
    uint64_t cells[] = {(uint64_t)ticks, (uint64_t)sandbox->memory->ticks};
    sandbox->has_timer = true;
    *ub_guest_cell(sandbox->memory, GUEST_QUIET_PAGES) = UINT64_MAX;
    set_timer(sandbox, FIRST_TICK_MICROSECONDS, microseconds);
    ub_sandbox_write(sandbox, (uint64_t)ub_guest_cell(sandbox->memory, GUEST_TICKS_LEFT), cells,
                     sizeof cells);
    ub_sandbox_run(sandbox, address, 0, GUEST_TICKED);
    set_timer(sandbox, 0, 0);
}

static UbReason explain_ending(uint64_t ending) {
    switch (ending) {
    case GUEST_UNREADABLE:
        return UB_REASON_UNCOPYABLE;
    case GUEST_OUT_OF_PAGES:
        return UB_REASON_TOO_MUCH_DATA;
    case SIGSYS:
        return UB_REASON_SYSTEM_CALLS;
    case GUEST_STOPPED:
    case GUEST_OUT_OF_BUDGET:
    case GUEST_UNTRANSLATED:
        return UB_REASON_COPY_DIVERGES;
    default:
        return UB_REASON_COPY_FAULTS;
    }
}

static bool request(UbSandbox *sandbox) {
    const UbGuestCommand *last = add_step(sandbox, (UbGuestCommand){.kind = GUEST_DONE});
    sandbox->steps = 0;
    sandbox->data_bytes = 0;
    g_array_set_size(sandbox->installed, 0);
    bool is_answered = ub_sandbox_is_alive(sandbox) && ub_guest_process_request(&sandbox->guest);
    ub_sandbox_note_copies(sandbox);
    return is_answered && *ub_guest_cell(sandbox->memory, GUEST_COMMAND) == (uint64_t)last;
}

bool ub_sandbox_execute(UbSandbox *sandbox, GError **error) {
    bool had_timer = sandbox->has_timer;
    sandbox->has_timer = false;
    if (request(sandbox))
        return true;
    if (!ub_sandbox_is_alive(sandbox))
        return ub_refuse(error, UB_REASON_COPY_ENDLESS);
    uint64_t ending = *ub_guest_cell(sandbox->memory, GUEST_ENDING);
    if (had_timer) {
        set_timer(sandbox, 0, 0);
        request(sandbox);
    }
    return ub_refuse(error, explain_ending(ending));
}

double ub_sandbox_seconds_per_cycle(const UbSandbox *sandbox) {
    return (double)(g_get_monotonic_time() - sandbox->first_time) / G_USEC_PER_SEC /
           (double)(ub_read_cycles() - sandbox->first_cycle);
}

double ub_sandbox_busy_seconds(const UbSandbox *sandbox) {
    clockid_t clock;
    struct timespec used = {0};
    if (ub_sandbox_is_alive(sandbox) && clock_getcpuclockid(sandbox->guest.pid, &clock) == 0)
        clock_gettime(clock, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

bool ub_sandbox_needs_calibration(const UbSandbox *sandbox) {
    return sandbox->loads_since_calibration >= LOADS_PER_CALIBRATION;
}

bool ub_sandbox_tick_cost(UbSandbox *sandbox, double *cycles, GError **error) {
    enum { INTERVALS = 7, MICROSECONDS = 80 };
    if (ub_sandbox_needs_calibration(sandbox)) {
        ub_sandbox_run_ticks(sandbox, ub_guest_address(sandbox->memory, ub_guest_spin),
                             INTERVALS + 1, MICROSECONDS);
        if (!ub_sandbox_execute(sandbox, error))
            return false;
        double lost[INTERVALS];
        const UbGuestTick *tick = sandbox->memory->ticks;
        for (int i = 0; i < INTERVALS; i++, tick++)
            lost[i] = (double)(tick[1].time - tick->time) -
                      (double)(tick[1].cells.at_exits - tick->cells.at_exits);
        sandbox->tick_cost = gsl_stats_median(lost, 1, INTERVALS);
        sandbox->loads_since_calibration = 0;
        ub_sandbox_rewind(sandbox);
    }
    *cycles = sandbox->tick_cost;
    return true;
}
