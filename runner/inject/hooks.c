/* Puts hooks in and takes them out, with all threads stopped. */
#include "runner/inject/hooks.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "runner/inject/placement.h"
#include "runner/trace/memory.h"
#include "runner/trace/proc.h"
#include "ubound/target.h"

bool ub_hook_is_in_place(const UbHook *hook, int memory) {
    uint8_t bytes[UB_LONGEST_HOOK];
    return ub_read_memory(memory, hook->address, bytes, ub_hook_size) &&
           memcmp(bytes, hook->jump, ub_hook_size) == 0;
}

static void remove_jump(const UbHook *hook, pid_t tid) {
    ub_replace_bytes(tid, hook->address, hook->jump, hook->original, ub_hook_size);
}

static bool not_now(GError **error) {
    return ub_fail(error, UB_ERROR_FAILED, "could not be stopped at a safe moment");
}

static bool map_pages(UbSpace *space, pid_t tid, UbRange pages, int protection, uint64_t *address,
                      GError **error) {
    int flags =
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (pages.start ? MAP_FIXED_NOREPLACE : 0);
    UbSystemCall call = {SYS_mmap,
                         {pages.start, pages.end - pages.start, (uint64_t)protection,
                          (uint64_t)flags, UINT64_MAX, 0}};
    if (!ub_tracer_call(space->tracer, tid, &call, (int64_t *)address))
        return not_now(error);
    return *address % UB_PAGE == 0 ||
           ub_fail(error, UB_ERROR_REFUSED, "its process cannot map ubound's counters: %s",
                   g_strerror((int)-*address));
}

/* A debugger's breakpoint, a relocation or the program itself may have changed the code. */
static bool check_code(const UbSpace *space, const UbHook *hook, const GArray *mappings,
                       GError **error) {
    const UbCode *code = hook->probe->code;
    const UbMapping *mapping = ub_mapping_at(mappings, hook->address);
    bool is_as_filed = mapping && !mapping->is_shared && !mapping->is_writable;
    for (int i = 0; is_as_filed && i < ub_code_length(code); i++) {
        if (ub_code_op(code, i)->origin == UB_NONE || ub_code_op(code, i)->is_changed)
            continue;
        const UbInstruction *original = &code->function->instructions[ub_code_op(code, i)->origin];
        uint8_t bytes[UB_LONGEST_INSTRUCTION];
        is_as_filed =
            ub_read_memory(space->memory, original->address + hook->bias, bytes, original->size) &&
            memcmp(bytes, original->bytes, original->size) == 0;
    }
    return is_as_filed || ub_fail(error, UB_ERROR_REFUSED, "has code that is changed at run time");
}

static bool check_threads(const UbSpace *space, const GArray *stopped, GError **error) {
    guint known = 0;
    for (guint i = 0; i < stopped->len; i++) {
        pid_t tid = g_array_index(stopped, pid_t, i);
        UbThreadState state;
        known += g_hash_table_contains(space->threads, GINT_TO_POINTER(tid));
        if (!space->counters && ub_thread_read(tid, &state) &&
            ub_thread_register(&state, ub_target.counter_base))
            return ub_fail(error, UB_ERROR_REFUSED, "its program uses the %%gs register");
    }
    if (stopped->len > UB_MAX_THREADS)
        return ub_fail(error, UB_ERROR_REFUSED, "its program has over %d threads", UB_MAX_THREADS);
    return known == g_hash_table_size(space->threads) || not_now(error);
}

static bool check_traps(UbSpace *space, const UbHook *hook, const GArray *stopped, GError **error) {
    for (guint i = 0; i < stopped->len; i++) {
        pid_t tid = g_array_index(stopped, pid_t, i);
        if (ub_has_trapped(tid))
            return not_now(error);
        if (!ub_prepare_for_trap(space, tid, hook))
            return ub_fail(error, UB_ERROR_REFUSED,
                           "its program ignores or blocks SIGTRAP or SIGILL");
    }
    return true;
}

static bool install_probe(UbSpace *space, pid_t tid, UbHook *hook, GError **error) {
    const UbProbe *probe = hook->probe;
    const UbInstruction *instructions = probe->code->function->instructions;
    UbPlacementNeeds needs = {hook->bias, hook->address, probe->entry, 0};
    for (int i = probe->first + 1; i <= probe->last; i++)
        needs.starts |= 1U << (instructions[i].address - instructions[probe->first].address);
    g_autoptr(GArray) mappings = ub_read_mappings(tid);
    UbPlacedCode placed;
    if (!ub_place_code(probe->code, &needs, mappings, &placed, error))
        return false;
    g_autoptr(GBytes) bytes = placed.bytes;
    uint64_t mapped = 0;
    if (!map_pages(space, tid, placed.pages, PROT_READ | PROT_EXEC, &mapped, error))
        return false;
    hook->code = placed.address;
    ub_encode_hook(hook->address,
                   hook->code + (uint64_t)ub_code_label(probe->code, probe->entry)->offset,
                   hook->jump);
    return ub_poke(tid, hook->code, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) ||
           not_now(error);
}

static bool provide_counters(UbSpace *space, pid_t tid, const UbHook *hook, const GArray *stopped,
                             GError **error) {
    UbRange anywhere = {0, (uint64_t)UB_MAX_THREADS * UB_THREAD_BLOCK};
    uint64_t address = space->counters;
    if (!address && !map_pages(space, tid, anywhere, PROT_READ | PROT_WRITE, &address, error))
        return false;
    space->counters = address;
    space->probe_count =
        MAX(space->probe_count, hook->probe->counting.cells / (int)sizeof(UbCountCells) + 1);
    bool all_have_some = true;
    for (guint i = 0; i < stopped->len; i++)
        all_have_some &= ub_give_counters(space, g_array_index(stopped, pid_t, i));
    return all_have_some || not_now(error);
}

static bool hook_stopped(UbSpace *space, pid_t tid, UbHook *hook, const GArray *stopped,
                         GError **error) {
    g_autoptr(GArray) mappings = ub_read_mappings(tid);
    if (!check_code(space, hook, mappings, error) || !check_threads(space, stopped, error) ||
        !check_traps(space, hook, stopped, error) ||
        (!hook->is_reusable && !install_probe(space, tid, hook, error)) ||
        !provide_counters(space, tid, hook, stopped, error))
        return false;
    hook->is_active =
        ub_replace_bytes(tid, hook->address, hook->original, hook->jump, ub_hook_size);
    if (!hook->is_reusable)
        g_ptr_array_add(space->hooks, g_memdup2(hook, sizeof *hook));
    for (guint i = 0; hook->is_active && i < stopped->len; i++) {
        UbThreadState state;
        pid_t thread = g_array_index(stopped, pid_t, i);
        int covered = ub_thread_read(thread, &state)
                          ? ub_covered_instruction(hook, ub_thread_pc(&state))
                          : UB_NONE;
        if (covered != UB_NONE)
            ub_move_into_probe(space, thread, hook, covered);
    }
    return true;
}

static UbHook *find_hook(const UbSpace *space, const UbProbe *probe, uint64_t bias) {
    for (guint i = space->hooks->len; i-- > 0;) {
        UbHook *hook = space->hooks->pdata[i];
        if (hook->probe == probe && hook->bias == bias)
            return hook;
    }
    return NULL;
}

bool ub_space_hook(UbSpace *space, pid_t tid, const UbProbe *probe, uint64_t bias, GError **error) {
    UbHook hook = {probe, bias, probe->code->function->instructions[probe->first].address + bias,
                   .code = 0};
    UbHook *earlier = find_hook(space, probe, bias);
    if (space->is_closed || (earlier && earlier->traps > UB_MAX_TRAPS))
        return ub_fail(error, UB_ERROR_REFUSED, "its hook disturbed the program, and was removed");
    if (!ub_read_memory(ub_space_memory(space, tid), hook.address, hook.original, ub_hook_size))
        return ub_fail(error, UB_ERROR_REFUSED, "its program does not let its memory be read");
    if (earlier && memcmp(earlier->original, hook.original, ub_hook_size) != 0)
        earlier->is_reusable = false;
    bool reuses = earlier && earlier->is_reusable;
    if (!reuses && ub_proc_has_own_filter(tid))
        return ub_fail(error, UB_ERROR_REFUSED, "its program filters its own system calls");
    g_autoptr(GArray) stopped = ub_tracer_stop_process(space->tracer, space->pid);
    if (!stopped)
        return not_now(error);
    bool is_hooked = hook_stopped(space, tid, reuses ? earlier : &hook, stopped, error);
    ub_tracer_resume_process(space->tracer, space->pid);
    return is_hooked;
}

bool ub_space_is_hooked(UbSpace *space, const UbProbe *probe, uint64_t bias) {
    UbHook *hook = find_hook(space, probe, bias);
    if (hook && hook->is_active)
        hook->is_active = ub_hook_is_in_place(hook, space->memory);
    return hook && hook->is_active;
}

static void take_counters(const UbSpace *space, pid_t tid) {
    UbThreadState state;
    if (!ub_thread_read(tid, &state) ||
        ub_thread_register(&state, ub_target.counter_base) - space->counters >=
            (uint64_t)UB_MAX_THREADS * UB_THREAD_BLOCK)
        return;
    ub_thread_set_register(&state, ub_target.counter_base, 0);
    ub_thread_write(tid, &state);
}

static bool has_active_hook(const UbSpace *space, const UbProbe *probe) {
    for (guint i = 0; i < space->hooks->len; i++) {
        const UbHook *hook = space->hooks->pdata[i];
        if (hook->is_active && hook->probe == probe)
            return true;
    }
    return false;
}

void ub_space_unhook(UbSpace *space, const UbProbe *probe) {
    bool has_work = probe ? has_active_hook(space, probe) : space->counters && !space->is_closed;
    g_autoptr(GArray) stopped = has_work ? ub_tracer_stop_process(space->tracer, space->pid) : NULL;
    if (!stopped)
        return;
    for (guint i = 0; i < space->hooks->len; i++) {
        UbHook *hook = space->hooks->pdata[i];
        if (hook->is_active && (!probe || hook->probe == probe)) {
            hook->is_reusable = ub_hook_is_in_place(hook, space->memory);
            if (stopped->len > 0)
                remove_jump(hook, g_array_index(stopped, pid_t, 0));
            hook->is_active = false;
        }
    }
    space->is_closed = !probe;
    for (guint i = 0; i < stopped->len; i++) {
        pid_t tid = g_array_index(stopped, pid_t, i);
        UbThreadState state;
        const UbOp *op = NULL;
        const UbHook *running =
            ub_thread_read(tid, &state) ? ub_hook_running(space, ub_thread_pc(&state), &op) : NULL;
        if (running && !running->is_active)
            ub_move_out_of_probe(space, tid);
        if (space->is_closed)
            take_counters(space, tid);
    }
    ub_tracer_resume_process(space->tracer, space->pid);
}

void ub_space_clean_child(const UbSpace *space, pid_t child) {
    if (!space->counters)
        return;
    /* With hooks that cannot be removed, it has to keep its copy of the counters. */
    if (!ub_proc_is_readable(child))
        return;
    for (guint i = 0; i < space->hooks->len; i++)
        remove_jump(space->hooks->pdata[i], child);
    take_counters(space, child);
}
