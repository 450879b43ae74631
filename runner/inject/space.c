/* A space's record of its probes, and their places. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runner/inject/hooks.h"
#include "runner/inject/placement.h"
#include "runner/trace/memory.h"
#include "runner/trace/proc.h"
#include "ubound/backports.h"

/* Of the program's address space. */
enum { MOST_BYTES = 896 << 10 };

/* Below any program that is linked for a fixed address, and within an instruction's reach. */
enum { LOW_ADDRESS = 4 << 20 };

static void free_hook(void *record) {
    UbHook *hook = record;
    ub_probe_free(hook->probe);
    g_bytes_unref(hook->bytes);
    g_free(hook);
}

UbSpace *ub_space_new(UbTracer *tracer, pid_t pid) {
    UbSpace *space = g_new0(UbSpace, 1);
    space->tracer = tracer;
    space->pid = pid;
    space->memory = -1;
    space->hooks = g_ptr_array_new_with_free_func(free_hook);
    space->taken = g_array_new(false, false, sizeof(UbRange));
    space->mapped = g_array_new(false, false, sizeof(UbRange));
    space->pending = g_array_new(false, false, sizeof(UbPendingPages));
    space->free_room = g_array_new(false, false, sizeof(UbRange));
    space->stacks = g_hash_table_new(NULL, NULL);
    return space;
}

void ub_space_free(UbSpace *space) {
    if (space->memory >= 0)
        close(space->memory);
    g_ptr_array_unref(space->hooks);
    g_array_unref(space->taken);
    g_array_unref(space->mapped);
    g_array_unref(space->pending);
    g_array_unref(space->free_room);
    g_hash_table_unref(space->stacks);
    g_free(space);
}

int ub_space_memory(UbSpace *space, pid_t tid) {
    if (space->memory < 0) {
        g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
        space->memory = open(path, O_RDWR | O_CLOEXEC);
    }
    return space->memory;
}

static UbRange take_pages(UbSpace *space, const GArray *mappings, const UbRoomNeeds *needs,
                          int protection) {
    UbRange pages = ub_find_free_pages(mappings, space->taken, needs);
    uint64_t bytes = pages.end - pages.start;
    for (guint i = 0; i < space->taken->len; i++)
        bytes += g_array_index(space->taken, UbRange, i).end -
                 g_array_index(space->taken, UbRange, i).start;
    if (!pages.end || bytes > MOST_BYTES)
        return (UbRange){0, 0};
    g_array_append_val(space->taken, pages);
    g_array_append_val(space->pending, ((UbPendingPages){pages, protection}));
    return pages;
}

bool ub_space_probe_data(UbSpace *space, const GArray *mappings, int number, UbProbeData *data,
                         GError **error) {
    UbRoomNeeds needs = {{0, LOW_ADDRESS - 2 * sizeof(UbProbeCounters)},
                         LOW_ADDRESS,
                         .size = sizeof(UbProbeCounters)};
    if (!space->counters && ub_proc_has_own_filter(space->pid))
        return ub_refuse(error, UB_REASON_OWN_FILTER);
    if (!space->counters)
        space->counters = take_pages(space, mappings, &needs, PROT_READ | PROT_WRITE).start;
    *data = (UbProbeData){(int)(space->counters + offsetof(UbProbeCounters, cells)) +
                              number * (int)sizeof(UbCountCells),
                          (int)space->counters};
    return (space->counters && !space->is_closed) || ub_refuse(error, UB_REASON_NO_ROOM);
}

static uint64_t take_free_room(UbSpace *space, const UbRoomNeeds *needs) {
    for (guint i = 0; i < space->free_room->len; i++) {
        UbRange *room = &g_array_index(space->free_room, UbRange, i);
        uint64_t start = ub_start_within(*room, needs);
        if (!start)
            continue;
        UbRange before = {room->start, start};
        room->start = start + needs->size;
        g_array_append_vals(space->free_room, &before, start - before.start >= needs->size);
        return start;
    }
    return 0;
}

static uint64_t entry_offset(const UbProbe *probe) {
    return (uint64_t)ub_code_label(probe->code, probe->entry)->offset;
}

/* The jump must reach the probe, and the probe its function again. */
static UbRange possible_starts(const UbHook *hook) {
    enum { REACH = INT32_MAX - (64 << 20) };
    unsigned padding = hook->size - UB_HOOK_SIZE;
    uint64_t entry = entry_offset(hook->probe);
    UbRange targets = ub_hook_targets(hook->address + padding, ub_site_size(hook) - padding,
                                      hook->original + padding);
    return (UbRange){
        MAX(targets.start - MIN(targets.start, entry), hook->address - MIN(hook->address, REACH)),
        MIN(targets.end - MIN(targets.end, entry), hook->address + REACH)};
}

static bool overlaps_other_hook(const UbSpace *space, const UbHook *hook) {
    for (int i = 0; i < space->probe_count; i++) {
        const UbHook *other = space->by_number[i];
        if (other && (other->is_in || !other->is_retired) &&
            other->address < hook->address + hook->size &&
            hook->address < other->address + other->size)
            return true;
    }
    return false;
}

/* The best first. */
typedef enum { IN_OWN_PAGES, IN_NEW_PAGES, ABOVE_HEAP, PLACE_KINDS } PlaceKind;

static uint64_t take_place(UbSpace *space, const GArray *mappings, const UbHook *hook,
                           PlaceKind kind) {
    struct rlimit stack = {RLIM_INFINITY, RLIM_INFINITY};
    prlimit(space->pid, RLIMIT_STACK, NULL, &stack);
    UbRoomNeeds needs = {possible_starts(hook), hook->address, (uint64_t)hook->probe->code->size,
                         stack.rlim_cur, .spares_heap = kind != ABOVE_HEAP};
    if (kind != IN_OWN_PAGES) {
        UbRange pages = take_pages(space, mappings, &needs, PROT_READ | PROT_EXEC);
        g_array_append_vals(space->free_room, &pages, pages.end != 0);
    }
    return take_free_room(space, &needs);
}

/* Chooses the hook's size and its probe's address. After a short site the program's own bytes
 * decide where the jump can lead, and with each prefix it ends in others. */
static bool place_probe(UbSpace *space, const GArray *mappings, UbHook *hook) {
    enum { OPCODE_AND_FREE_BYTE = 2 };
    unsigned site = ub_site_size(hook);
    unsigned longest = UB_HOOK_SIZE + (site < UB_HOOK_SIZE ? site - OPCODE_AND_FREE_BYTE : 0);
    for (PlaceKind kind = IN_OWN_PAGES; kind < PLACE_KINDS; kind++) {
        for (hook->size = UB_HOOK_SIZE; hook->size <= longest && !overlaps_other_hook(space, hook);
             hook->size++) {
            hook->code = take_place(space, mappings, hook, kind);
            if (hook->code)
                return true;
        }
    }
    return false;
}

bool ub_may_hook(const GArray *mappings, uint64_t address) {
    const UbMapping *mapping = ub_mapping_at(mappings, address);
    return mapping && !mapping->is_shared && !mapping->is_writable;
}

bool ub_space_add_probe(UbSpace *space, pid_t tid, const GArray *mappings, int number,
                        UbProbe *probe, uint64_t bias, GError **error) {
    UbHook hook = {probe, number, bias, probe->instructions[probe->site].address + bias,
                   .is_wanted = true};
    if (!ub_may_hook(mappings, hook.address) ||
        !ub_peek(tid, hook.address, hook.original, sizeof hook.original))
        return ub_refuse(error, UB_REASON_CHANGED_CODE);
    size_t size = (size_t)probe->code->size;
    g_autofree uint8_t *bytes = g_malloc0(size);
    if (!ub_is_safe_site(tid, hook.address, ub_site_size(&hook)) ||
        !place_probe(space, mappings, &hook) || !ub_code_link(probe->code, hook.code, bias, bytes))
        return ub_refuse(error, UB_REASON_NO_ROOM);
    ub_encode_padded_hook(hook.address, hook.code + entry_offset(probe), hook.size - UB_HOOK_SIZE,
                          hook.jump);
    hook.bytes = g_bytes_new_take(g_steal_pointer(&bytes), size);
    g_ptr_array_add(space->hooks, space->by_number[number] = ub_memdup(&hook, sizeof hook));
    space->probe_count = MAX(space->probe_count, number + 1);
    space->needs_update = true;
    return true;
}

UbProbeState ub_space_probe_state(const UbSpace *space, int number) {
    const UbHook *hook = space->by_number[number];
    return !hook ? UB_PROBE_ABSENT : hook->is_in ? UB_PROBE_IN : UB_PROBE_OUT;
}

void ub_space_want(UbSpace *space, int number, bool is_wanted) {
    UbHook *hook = space->by_number[number];
    if (!hook)
        return;
    hook->is_wanted = is_wanted;
    space->needs_update |= hook->is_in != is_wanted;
}

void ub_space_retire(UbSpace *space, int number) {
    ub_space_want(space, number, false);
    if (space->by_number[number])
        space->by_number[number]->is_retired = true;
}

bool ub_space_has_retired_hook_in(const UbSpace *space) {
    for (int i = 0; space->needs_update && i < space->probe_count; i++)
        if (space->by_number[i] && space->by_number[i]->is_retired && space->by_number[i]->is_in)
            return true;
    return false;
}

bool ub_space_needs_update(const UbSpace *space) {
    return space->needs_update && !space->is_closed;
}

GArray *ub_space_list_hooks(const UbSpace *space) {
    GArray *list = g_array_new(false, false, sizeof(UbHookedBytes));
    for (guint i = 0; i < space->hooks->len; i++) {
        const UbHook *hook = space->hooks->pdata[i];
        UbHookedBytes bytes = {.address = hook->address};
        memcpy(bytes.original, hook->original, UB_HOOK_SIZE);
        g_array_append_vals(list, &bytes, hook->is_in);
    }
    return list;
}
