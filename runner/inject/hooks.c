/* Writes probes, and puts their hooks in and takes them out with all threads stopped. A hook
 * replaces one instruction, so a thread may be anywhere meanwhile. */
#include "runner/inject/hooks.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "runner/trace/mappings.h"
#include "runner/trace/memory.h"
#include "runner/trace/proc.h"
#include "ubound/target.h"

static bool has_bytes(pid_t tid, uint64_t address, const void *bytes, size_t size) {
    g_autofree void *found = g_malloc(size);
    return ub_peek(tid, address, found, size) && memcmp(found, bytes, size) == 0;
}

static void forget(UbSpace *space, UbHook *hook) {
    space->has_lost_hook |= hook->is_in;
    hook->is_in = hook->is_wanted = false;
    if (space->by_number[hook->number] == hook)
        space->by_number[hook->number] = NULL;
}

/* The program has taken them since they were chosen, or can map no more. */
static void give_up_pages(UbSpace *space, UbRange pages) {
    space->is_closed |= pages.start == space->counters;
    for (guint i = 0; i < space->hooks->len; i++) {
        UbHook *hook = space->hooks->pdata[i];
        if (hook->code >= pages.start && hook->code < pages.end)
            forget(space, hook);
    }
    for (guint i = 0; i < space->free_room->len; i++) {
        UbRange *room = &g_array_index(space->free_room, UbRange, i);
        if (room->start >= pages.start && room->end <= pages.end)
            room->end = room->start;
    }
}

/* False if the thread cannot make the calls now. */
static bool map_pending_pages(UbSpace *space, pid_t tid) {
    enum { FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE };
    bool is_filtered = space->pending->len > 0 && ub_proc_has_own_filter(tid);
    while (space->pending->len > 0) {
        UbPendingPages pages = g_array_index(space->pending, UbPendingPages, 0);
        UbSystemCall call = {SYS_mmap,
                             {pages.range.start, pages.range.end - pages.range.start,
                              (uint64_t)pages.protection, FLAGS, UINT64_MAX, 0}};
        int64_t address = 0;
        if (!is_filtered && !ub_tracer_call(space->tracer, tid, &call, &address))
            return false;
        g_array_remove_index(space->pending, 0);
        if ((uint64_t)address != pages.range.start)
            give_up_pages(space, pages.range);
        else
            g_array_append_val(space->mapped, pages.range);
        space->has_counters |= (uint64_t)address == space->counters;
    }
    return !space->is_closed;
}

/* A hook that a killed ubound has left may end in these bytes. And a branch may lead here over a
 * prefix, as in a C library that skips `lock` while it has one thread. */
static bool is_part_of_other_instruction(pid_t tid, uint64_t address) {
    uint8_t bytes[2 * UB_HOOK_SIZE], any;
    if (!ub_peek(tid, address - UB_HOOK_SIZE, bytes, sizeof bytes))
        return true;
    for (unsigned back = 1; back < UB_HOOK_SIZE; back++) {
        UbInstruction before;
        ub_target_decode(bytes + UB_HOOK_SIZE - back, UB_HOOK_SIZE, address - back, &before);
        bool is_hook = before.flow == UB_FLOW_JUMP && before.size == UB_HOOK_SIZE &&
                       ub_peek(tid, before.target, &any, sizeof any);
        bool skips_prefix =
            before.flow == UB_FLOW_BRANCH && before.target == address && before.size < back;
        if (is_hook || skips_prefix)
            return true;
    }
    return false;
}

bool ub_is_safe_site(pid_t tid, uint64_t address, unsigned size) {
    return address % UB_PAGE + MIN(size, UB_HOOK_SIZE) <= UB_PAGE &&
           !is_part_of_other_instruction(tid, address);
}

/* A debugger's breakpoint, a relocation, another library or the program itself may have changed
 * what the probe has copied. Branches count too, although their copies lead elsewhere. */
static bool has_probed_code(const UbHook *hook, pid_t tid) {
    const UbProbe *probe = hook->probe;
    uint8_t bytes[UB_HOOK_SIZE + 256];
    UbRange known = {0, 0};
    for (int i = 0; i < ub_code_length(probe->code); i++) {
        const UbOp *op = ub_code_op(probe->code, i);
        if (op->origin == UB_NONE || op->offset >= probe->idle_copy ||
            (op->is_changed && probe->instructions[op->origin].flow == UB_FLOW_NEXT))
            continue;
        const UbInstruction *original = &probe->instructions[op->origin];
        uint64_t address = original->address + hook->bias;
        if (address < known.start || address + original->size > known.end) {
            uint64_t size = MIN(sizeof bytes, MAX(UB_PAGE - address % UB_PAGE, original->size));
            known = (UbRange){address, ub_peek(tid, address, bytes, size) ? address + size : 0};
        }
        if (!known.end ||
            memcmp(bytes + (address - known.start), original->bytes, original->size) != 0)
            return false;
    }
    return true;
}

static bool write_probe(UbHook *hook, pid_t tid) {
    size_t size;
    const void *bytes = g_bytes_get_data(hook->bytes, &size);
    g_autofree void *zeros = g_malloc0(size);
    hook->is_written = hook->is_written ? has_bytes(tid, hook->code, bytes, size)
                                        : ub_replace_bytes(tid, hook->code, zeros, bytes, size);
    return hook->is_written;
}

static void take_out(UbSpace *space, UbHook *hook, pid_t tid) {
    if (!ub_replace_bytes(tid, hook->address, hook->jump, hook->original, hook->size))
        forget(space, hook);
    hook->is_in = false;
}

static void put_in(UbSpace *space, UbHook *hook, pid_t tid) {
    hook->is_in = ub_is_safe_site(tid, hook->address, ub_site_size(hook)) &&
                  has_probed_code(hook, tid) && write_probe(hook, tid) &&
                  ub_replace_bytes(tid, hook->address, hook->original, hook->jump, hook->size);
    if (!hook->is_in)
        forget(space, hook);
}

static const UbHook *hook_of_thread(const UbSpace *space, pid_t tid) {
    UbThreadState state;
    const UbOp *op = NULL;
    return ub_thread_read(tid, &state) ? ub_hook_running(space, ub_thread_pc(&state), &op) : NULL;
}

/* Those that go come first, since a new probe may copy their instructions. */
static void change_hooks(UbSpace *space, const GArray *stopped) {
    bool has_removed = false;
    for (guint i = 0; i < space->hooks->len; i++) {
        UbHook *hook = space->hooks->pdata[i];
        has_removed |= hook->is_in && !hook->is_wanted;
        if (hook->is_in && !hook->is_wanted)
            take_out(space, hook, g_array_index(stopped, pid_t, 0));
    }
    for (guint i = 0; i < space->hooks->len; i++) {
        UbHook *hook = space->hooks->pdata[i];
        if (!hook->is_in && hook->is_wanted)
            put_in(space, hook, g_array_index(stopped, pid_t, 0));
    }
    for (guint i = 0; has_removed && i < stopped->len; i++) {
        const UbHook *running = hook_of_thread(space, g_array_index(stopped, pid_t, i));
        if (running && !running->is_in)
            ub_move_out_of_probe(space, g_array_index(stopped, pid_t, i));
    }
    space->needs_update = false;
}

void ub_space_update(UbSpace *space, pid_t tid) {
    /* The counted thread's next sample would have time from before and after. */
    space->has_reading &= tid == space->counted;
    g_autoptr(GArray) stopped =
        map_pending_pages(space, tid) ? ub_tracer_stop_process(space->tracer, space->pid) : NULL;
    if (!stopped)
        return;
    if (stopped->len > 0)
        change_hooks(space, stopped);
    ub_tracer_resume_process(space->tracer, space->pid);
}

void ub_space_check_hooks(UbSpace *space, pid_t tid) {
    for (guint i = 0; i < space->hooks->len; i++) {
        UbHook *hook = space->hooks->pdata[i];
        uint8_t found[UB_LONGEST_HOOK];
        bool is_read = hook->is_in && ub_peek(tid, hook->address, found, hook->size);
        /* A thread that has ended can read nothing. */
        if (hook->is_in && (is_read ? memcmp(found, hook->jump, hook->size) != 0
                                    : ub_peek(tid, hook->code, found, 1)))
            forget(space, hook);
    }
}

/* The program may have mapped its own memory over them. */
static bool pages_are_intact(const UbSpace *space, pid_t tid) {
    for (guint i = 0; i < space->hooks->len; i++) {
        const UbHook *hook = space->hooks->pdata[i];
        size_t size;
        const void *bytes = g_bytes_get_data(hook->bytes, &size);
        if (hook->is_written && !has_bytes(tid, hook->code, bytes, size))
            return false;
    }
    return has_bytes(tid, space->counters, &space->stack_range, sizeof space->stack_range);
}

/* Once all hooks are out. No signal's handler can return to a probe, since a thread is moved out
 * before it gets one. */
static bool can_unmap(const UbSpace *space, const GArray *stopped) {
    for (guint i = 0; i < stopped->len; i++)
        if (hook_of_thread(space, g_array_index(stopped, pid_t, i)))
            return false;
    return !space->has_lost_hook && pages_are_intact(space, g_array_index(stopped, pid_t, 0)) &&
           ub_tracer_others_sleep(space->tracer, space->pid);
}

/* As far as the thread can make calls. */
static void unmap_pages(UbSpace *space, pid_t tid) {
    if (space->mapped->len == 0 || ub_proc_has_own_filter(tid))
        return;
    while (space->mapped->len > 0) {
        UbRange pages = g_array_index(space->mapped, UbRange, 0);
        UbSystemCall call = {SYS_munmap, {pages.start, pages.end - pages.start}};
        int64_t result;
        if (!ub_tracer_call(space->tracer, tid, &call, &result))
            return;
        g_array_remove_index(space->mapped, 0);
    }
}

void ub_space_unhook(UbSpace *space) {
    space->is_closed = true;
    for (guint i = 0; i < space->hooks->len; i++)
        ((UbHook *)space->hooks->pdata[i])->is_wanted = false;
    g_autoptr(GArray) stopped =
        space->mapped->len > 0 ? ub_tracer_stop_process(space->tracer, space->pid) : NULL;
    if (!stopped)
        return;
    if (stopped->len > 0) {
        change_hooks(space, stopped);
        bool unmaps = can_unmap(space, stopped);
        for (guint i = 0; unmaps && i < stopped->len; i++)
            unmap_pages(space, g_array_index(stopped, pid_t, i));
    }
    ub_tracer_resume_process(space->tracer, space->pid);
}

void ub_space_clean_child(const UbSpace *space, pid_t child) {
    for (guint i = 0; i < space->hooks->len; i++) {
        const UbHook *hook = space->hooks->pdata[i];
        if (hook->is_written)
            ub_replace_bytes(child, hook->address, hook->jump, hook->original, hook->size);
    }
}
