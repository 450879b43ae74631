#include "runner/sandbox/sandbox.h"

#include <gsl/gsl_statistics_double.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "runner/machine/affinity.h"
#include "runner/trace/proc.h"
#include "ubound/target.h"

static const uint64_t end_of_user_addresses = 0x7ffffffff000;

/* How far below its mapped part the stack may grow. */
enum { STACK_GROWTH = 1 << 20 };

enum { FIRST_TICK_MICROSECONDS = 60, LOADS_PER_CALIBRATION = 16 };

struct UbSandbox {
    UbGuestProcess guest;
    UbGuestMemory *memory;
    GArray *holes; /* UbRange: all addresses but those that the guest keeps */
    GArray *mappings;
    int steps;
    size_t data_bytes;
    bool has_timer; /* that a script which ends early would leave running */
    int core;
    uint64_t first_cycle;
    int64_t first_time;
    double tick_cost;
    int loads_since_calibration;
};

/* The kernel's own mappings may be sealed, which would make a munmap across them fail. */
static GArray *find_holes(const UbGuestMemory *memory) {
    g_autoptr(GArray) own = ub_read_mappings(getpid());
    GArray *holes = g_array_new(false, false, sizeof(UbRange));
    UbRange hole = {0, 0};
    for (guint i = 0; i < own->len; i++) {
        const UbMapping *mapping = &g_array_index(own, UbMapping, i);
        bool stays = mapping->range.start == (uint64_t)memory ||
                     g_str_has_prefix(mapping->name, "[vvar") ||
                     g_str_equal(mapping->name, "[vdso]");
        if (!stays)
            continue;
        hole.end = mapping->range.start;
        g_array_append_vals(holes, &hole, hole.end > hole.start);
        hole.start = mapping->range.end;
    }
    hole.end = end_of_user_addresses;
    return g_array_append_val(holes, hole);
}

UbSandbox *ub_sandbox_new(int program_memory, GError **error) {
    UbSandbox *sandbox = g_new(UbSandbox, 1);
    *sandbox = (UbSandbox){.core = -1,
                           .first_time = g_get_monotonic_time(),
                           .first_cycle = ub_read_cycles(),
                           .loads_since_calibration = LOADS_PER_CALIBRATION};
    if (!ub_guest_process_start(&sandbox->guest, program_memory, error)) {
        ub_sandbox_free(sandbox);
        return NULL;
    }
    sandbox->memory = sandbox->guest.memory;
    sandbox->holes = find_holes(sandbox->memory);
    return sandbox;
}

void ub_sandbox_free(UbSandbox *sandbox) {
    if (!sandbox)
        return;
    ub_guest_process_end(&sandbox->guest);
    g_clear_pointer(&sandbox->holes, g_array_unref);
    g_clear_pointer(&sandbox->mappings, g_array_unref);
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

static UbGuestCommand *add_step(UbSandbox *sandbox, UbGuestCommand command) {
    g_assert(sandbox->steps < UB_GUEST_COMMANDS);
    sandbox->memory->commands[sandbox->steps] = command;
    return &sandbox->memory->commands[sandbox->steps++];
}

static uint64_t add_data(UbSandbox *sandbox, const void *bytes, size_t size) {
    g_assert(sandbox->data_bytes + size <= sizeof sandbox->memory->data);
    uint8_t *data = memcpy(sandbox->memory->data + sandbox->data_bytes, bytes, size);
    sandbox->data_bytes += (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    return (uint64_t)data;
}

static void add_call(UbSandbox *sandbox, UbSystemCall call) {
    UbGuestCommand *step =
        add_step(sandbox, (UbGuestCommand){GUEST_SYSTEM_CALL, .words = {(uint64_t)call.number}});
    memcpy(step->words + 1, call.arguments, sizeof call.arguments);
}

static void add_copy(UbSandbox *sandbox, uint64_t to, const void *from, size_t size) {
    add_step(sandbox, (UbGuestCommand){GUEST_COPY, .words = {to, (uint64_t)from, size}});
}

/* Reading a device's memory can have effects. */
static bool is_plain_memory(const UbMapping *mapping) {
    const char *name = mapping->name;
    bool is_device =
        (g_str_has_prefix(name, "/dev/") && !g_str_has_prefix(name, "/dev/shm/") &&
         !g_str_has_prefix(name, "/dev/zero") && !g_str_has_prefix(name, "/dev/hugepages")) ||
        g_str_has_prefix(name, "/sys/") || g_str_has_prefix(name, "/proc/") ||
        g_str_has_prefix(name, "anon_inode:");
    return mapping->is_readable && !is_device;
}

static void list_ranges(UbSandbox *sandbox) {
    UbRange *ranges = sandbox->memory->ranges;
    int count = 0;
    for (guint i = 0; i < sandbox->mappings->len && count < UB_GUEST_RANGES - 1; i++) {
        const UbMapping *mapping = &g_array_index(sandbox->mappings, UbMapping, i);
        if (!is_plain_memory(mapping))
            continue;
        if (count > 0 && ranges[count - 1].end == mapping->range.start)
            ranges[count - 1].end = mapping->range.end;
        else
            ranges[count++] = mapping->range;
    }
    ranges[count] = (UbRange){0, 0};
}

static void move_to_core(UbSandbox *sandbox, int core) {
    if (core != sandbox->core)
        ub_pin_to_core(sandbox->guest.pid, core);
    sandbox->core = core;
}

bool ub_sandbox_load(UbSandbox *sandbox, pid_t tid, const UbThreadState *state, GError **error) {
    UbGuestMemory *memory = sandbox->memory;
    g_clear_pointer(&sandbox->mappings, g_array_unref);
    sandbox->mappings = ub_read_mappings(tid);
    const UbMapping *above = ub_mapping_from(sandbox->mappings, (uint64_t)memory);
    if (above && above->range.start < (uint64_t)(memory + 1))
        return ub_fail(error, UB_ERROR_REFUSED,
                       "its program uses the addresses of ubound's sandbox");
    if (!ub_thread_read_vectors(tid, memory->first_vectors))
        return ub_fail(error, UB_ERROR_REFUSED, "its vector registers cannot be read");
    ub_guest_clear_float_flags(memory->first_vectors);
    ub_guest_set_state(memory->first_state, state);
    list_ranges(sandbox);
    move_to_core(sandbox, ub_proc_statistics(tid).core);
    uint64_t *fresh_stack = ub_guest_cell(memory, GUEST_FRESH_STACK);
    fresh_stack[1] = ub_thread_register(state, ub_target.stack_pointer);
    fresh_stack[0] = fresh_stack[1] - STACK_GROWTH;
    *ub_guest_cell(memory, GUEST_PAGE_COUNT) = 0;
    sandbox->loads_since_calibration++;

    sandbox->steps = 0;
    sandbox->data_bytes = 0;
    for (guint i = 0; i < sandbox->holes->len; i++) {
        UbRange hole = g_array_index(sandbox->holes, UbRange, i);
        add_call(sandbox, (UbSystemCall){SYS_munmap, {hole.start, hole.end - hole.start}});
    }
    add_call(sandbox, ub_guest_thread_base_call(state));
    ub_sandbox_rewind(sandbox);
    return true;
}

void ub_sandbox_rewind(UbSandbox *sandbox) {
    UbGuestMemory *memory = sandbox->memory;
    for (int i = 0; i < ub_guest_page_count(memory); i++) {
        const UbMapping *mapping = ub_mapping_at(sandbox->mappings, memory->pages[i]);
        if (!mapping || mapping->is_writable)
            add_copy(sandbox, memory->pages[i], memory->pool[i], UB_PAGE);
    }
    add_copy(sandbox, (uint64_t)ub_guest_cell(memory, GUEST_REGISTERS), memory->first_state,
             sizeof memory->first_state);
    add_step(sandbox,
             (UbGuestCommand){GUEST_LOAD_VECTORS, .words = {(uint64_t)memory->first_vectors}});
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

void ub_sandbox_install(UbSandbox *sandbox, const UbPlacedCode *code) {
    add_call(sandbox, (UbSystemCall){SYS_mmap,
                                     {code->pages.start, code->pages.end - code->pages.start,
                                      PROT_READ | PROT_WRITE | PROT_EXEC,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, UINT64_MAX, 0}});
    ub_sandbox_write(sandbox, code->address, g_bytes_get_data(code->bytes, NULL),
                     g_bytes_get_size(code->bytes));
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

static void set_timer(UbSandbox *sandbox, int first, int period) {
    struct itimerval timer = {.it_value.tv_usec = first, .it_interval.tv_usec = period};
    add_call(sandbox,
             (UbSystemCall){SYS_setitimer, {ITIMER_REAL, add_data(sandbox, &timer, sizeof timer)}});
}

void ub_sandbox_run_ticks(UbSandbox *sandbox, uint64_t address, int ticks, int microseconds) {
    uint64_t cells[] = {(uint64_t)ticks, (uint64_t)sandbox->memory->ticks};
    sandbox->has_timer = true;
    set_timer(sandbox, FIRST_TICK_MICROSECONDS, microseconds);
    ub_sandbox_write(sandbox, (uint64_t)ub_guest_cell(sandbox->memory, GUEST_TICKS_LEFT), cells,
                     sizeof cells);
    ub_sandbox_run(sandbox, address, 0, GUEST_TICKED);
    set_timer(sandbox, 0, 0);
}

static const char *explain_ending(uint64_t ending) {
    switch (ending) {
    case GUEST_UNREADABLE:
        return "touches memory that cannot be copied";
    case GUEST_OUT_OF_PAGES:
        return "touches too many pages at once";
    case SIGSYS:
        return "makes system calls";
    case GUEST_STOPPED:
    case GUEST_OUT_OF_BUDGET:
    case GUEST_UNTRANSLATED:
        return "takes another path each time that it is copied";
    default:
        return "its copy faults";
    }
}

static bool request(UbSandbox *sandbox) {
    const UbGuestCommand *last = add_step(sandbox, (UbGuestCommand){.kind = GUEST_DONE});
    sandbox->steps = 0;
    sandbox->data_bytes = 0;
    return ub_guest_process_request(&sandbox->guest) &&
           *ub_guest_cell(sandbox->memory, GUEST_COMMAND) == (uint64_t)last;
}

bool ub_sandbox_execute(UbSandbox *sandbox, GError **error) {
    bool had_timer = sandbox->has_timer;
    sandbox->has_timer = false;
    if (request(sandbox))
        return true;
    if (!ub_sandbox_is_alive(sandbox))
        return ub_fail(error, UB_ERROR_REFUSED, "its copy does not end");
    uint64_t ending = *ub_guest_cell(sandbox->memory, GUEST_ENDING);
    if (had_timer) {
        set_timer(sandbox, 0, 0);
        request(sandbox);
    }
    return ub_fail(error, UB_ERROR_REFUSED, "%s", explain_ending(ending));
}

double ub_sandbox_seconds_per_cycle(const UbSandbox *sandbox) {
    return (double)(g_get_monotonic_time() - sandbox->first_time) / G_USEC_PER_SEC /
           (double)(ub_read_cycles() - sandbox->first_cycle);
}

bool ub_sandbox_tick_cost(UbSandbox *sandbox, double *cycles, GError **error) {
    enum { INTERVALS = 7, MICROSECONDS = 80 };
    if (sandbox->loads_since_calibration >= LOADS_PER_CALIBRATION) {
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
