#include "runner/inject/allocator.h"

#include "runner/inject/startup.h"
#include "runner/trace/memory.h"
#include "ubound/backports.h"
#include "ubound/target.h"

extern const uint8_t ub_allocator_code[], ub_allocator_framed[], ub_allocator_returned[],
    ub_allocator_unframed[], ub_allocator_main_stack[], ub_allocator_end[];

enum { ALL_BYTES = ALLOCATOR_RING + (ALLOCATOR_RECORDS << ALLOCATOR_RECORD_SHIFT) };

G_STATIC_ASSERT(sizeof(UbAllocatorRecord) == 1 << ALLOCATOR_RECORD_SHIFT);

static const char *const names[ALLOCATOR_FUNCTIONS] = {[ALLOCATOR_MALLOC] = "__libc_malloc",
                                                       [ALLOCATOR_CALLOC] = "__libc_calloc",
                                                       [ALLOCATOR_REALLOC] = "__libc_realloc",
                                                       [ALLOCATOR_MEMALIGN] = "__libc_memalign",
                                                       [ALLOCATOR_ALIGNED_ALLOC] = "aligned_alloc",
                                                       [ALLOCATOR_POSIX_MEMALIGN] =
                                                           "posix_memalign",
                                                       [ALLOCATOR_FREE] = "__libc_free",
                                                       [ALLOCATOR_MMAP] = "mmap"};

static uint64_t offset_of(const uint8_t *mark) {
    return (uint64_t)(mark - ub_allocator_code);
}

/* As far as a stack of the usual size can grow. */
static UbRange find_main_stack(const GArray *mappings) {
    enum { USUAL_BYTES = 8 << 20 };
    for (guint i = 1; i < mappings->len; i++) {
        const UbMapping *mapping = &g_array_index(mappings, UbMapping, i);
        if (g_str_equal(mapping->name, "[stack]"))
            return (UbRange){MAX(mapping->range.end - USUAL_BYTES, mapping[-1].range.end),
                             mapping->range.end};
    }
    return (UbRange){0, 0};
}

static bool is_hooked(const UbAllocatorHooks *hooks, uint64_t address) {
    for (int i = 0; i < ALLOCATOR_FUNCTIONS; i++)
        if (hooks->hooks[i].address == address)
            return true;
    return false;
}

static void hook_function(UbAllocatorHooks *hooks, pid_t pid, const UbModule *library,
                          int function) {
    uint64_t entry = ub_image_symbol_address(library->image, names[function]);
    UbRange covered;
    g_autoptr(UbCode) moved =
        entry ? ub_move_entry(library->image, entry, function == ALLOCATOR_MMAP, &covered) : NULL;
    if (!moved || moved->size > ALLOCATOR_SLOT - ALLOCATOR_MOVED)
        return;
    uint64_t site = covered.start + library->bias;
    uint64_t slot = hooks->pages + (uint64_t)function * ALLOCATOR_SLOT;
    if (is_hooked(hooks, site) || site % UB_PAGE + UB_HOOK_SIZE > UB_PAGE ||
        !ub_divert(pid, library, covered, moved, slot + ALLOCATOR_MOVED, slot))
        return;
    hooks->hooks[function].address = site;
    memcpy(hooks->hooks[function].original,
           ub_image_bytes(library->image, covered.start, UB_HOOK_SIZE), UB_HOOK_SIZE);
}

void ub_hook_allocator(UbAllocatorHooks *hooks, UbTracer *tracer, pid_t pid,
                       const GArray *modules) {
    const UbModule *library = ub_find_c_library(modules);
    if (!library)
        return;
    g_autoptr(GArray) mappings = ub_read_mappings(pid);
    g_autofree uint8_t *code = ub_memdup(ub_allocator_code, offset_of(ub_allocator_end));
    UbRange stack = find_main_stack(mappings);
    memcpy(code + offset_of(ub_allocator_main_stack), &stack, sizeof stack);
    uint64_t pages = ub_map_beside(tracer, pid, library, UB_PAGE, ALL_BYTES - UB_PAGE);
    if (!pages || !ub_poke(pid, pages, code, offset_of(ub_allocator_end)))
        return;
    hooks->pages = pages;
    /* Without it, a record would outlive its memory. */
    hook_function(hooks, pid, library, ALLOCATOR_FREE);
    for (int i = 0; hooks->hooks[ALLOCATOR_FREE].address && i < ALLOCATOR_FUNCTIONS; i++)
        hook_function(hooks, pid, library, i);
}

bool ub_leave_wrapper(const UbAllocatorHooks *hooks, UbThreadState *state) {
    uint64_t offset = ub_thread_pc(state) - hooks->pages, slot = offset / ALLOCATOR_SLOT;
    if (!hooks->pages || offset >= offset_of(ub_allocator_end))
        return false;
    if (offset >= offset_of(ub_allocator_framed) && offset < offset_of(ub_allocator_unframed))
        ub_thread_set_register(state, ub_target->stack_pointer,
                               ub_thread_stack(state) + ALLOCATOR_FRAME);
    /* Moved instructions change the stack as they do in their own place, and keep their lengths. */
    uint64_t moved = slot < ALLOCATOR_FUNCTIONS
                         ? MAX(offset % ALLOCATOR_SLOT, ALLOCATOR_MOVED) - ALLOCATOR_MOVED
                         : 0;
    ub_thread_set_pc(
        state, hooks->hooks[slot < ALLOCATOR_FUNCTIONS ? slot : ALLOCATOR_FREE].address + moved);
    return true;
}

void ub_note_wrapper(const UbAllocatorHooks *hooks, UbStackCopy *copy) {
    copy->wrapper_return = hooks->pages ? hooks->pages + offset_of(ub_allocator_returned) : 0;
    copy->wrapper_frame = ALLOCATOR_FRAME;
}

uint64_t ub_count_allocator_records(const UbAllocatorHooks *hooks, pid_t tid) {
    uint64_t count = 0;
    return hooks->pages && ub_peek(tid, hooks->pages + ALLOCATOR_COUNT, &count, sizeof count)
               ? count
               : hooks->records_read;
}

GArray *ub_read_allocator_records(UbAllocatorHooks *hooks, pid_t tid, uint64_t end) {
    GArray *records = g_array_new(false, false, sizeof(UbAllocatorRecord));
    uint64_t first = MIN(MAX(hooks->records_read, end - MIN(end, ALLOCATOR_RECORDS)), end);
    g_array_set_size(records, (guint)(end - first));
    for (uint64_t next = first, length; next < end; next += length) {
        uint64_t place = next % ALLOCATOR_RECORDS;
        length = MIN(end - next, ALLOCATOR_RECORDS - place);
        if (!ub_peek(tid, hooks->pages + ALLOCATOR_RING + place * sizeof(UbAllocatorRecord),
                     &g_array_index(records, UbAllocatorRecord, next - first),
                     length * sizeof(UbAllocatorRecord)))
            return g_array_set_size(records, 0);
    }
    /* Some may have been unfinished, or overwritten meanwhile. */
    uint64_t begun = end > first ? ub_count_allocator_records(hooks, tid) : end;
    for (guint i = records->len; i-- > 0;)
        if (g_array_index(records, UbAllocatorRecord, i).serial != first + i + 1 ||
            first + i + ALLOCATOR_RECORDS < begun)
            g_array_remove_index(records, i);
    hooks->records_read = end;
    return records;
}

UbRange ub_allocated_range(const UbAllocatorRecord *record) {
    const uint64_t *arguments = record->arguments;
    uint64_t size = record->function == ALLOCATOR_MALLOC           ? arguments[0]
                    : record->function == ALLOCATOR_CALLOC         ? arguments[0] * arguments[1]
                    : record->function == ALLOCATOR_POSIX_MEMALIGN ? arguments[2]
                                                                   : arguments[1];
    bool has_block = record->function != ALLOCATOR_FREE && record->result != 0 &&
                     record->result + size > record->result;
    return has_block ? (UbRange){record->result, record->result + size} : (UbRange){0, 0};
}

uint64_t ub_freed_address(const UbAllocatorRecord *record) {
    return record->function == ALLOCATOR_FREE ||
                   (record->function == ALLOCATOR_REALLOC && record->result)
               ? record->arguments[0]
               : 0;
}

void ub_read_allocator_stack(const UbAllocatorHooks *hooks, const UbAllocatorRecord *record,
                             UbCodeMap *map, pid_t pid, pid_t tid, UbStack *stack) {
    UbStackCopy copy = {tid, record->stack_pointer + ALLOCATOR_FRAME,
                        MIN(record->stack_bytes - ALLOCATOR_FRAME, sizeof record->stack), true};
    memcpy(copy.bytes, record->stack, copy.size);
    ub_note_wrapper(hooks, &copy);
    UbThreadState state = {0};
    ub_thread_set_pc(&state, hooks->hooks[ALLOCATOR_FREE].address);
    ub_thread_set_register(&state, ub_target->stack_pointer, copy.start);
    ub_thread_set_register(&state, ub_target->frame_pointer, record->frame_pointer);
    ub_code_map_read_stack(map, pid, &state, &copy, stack);
    stack->count--;
    memmove(stack->places, stack->places + 1, (size_t)stack->count * sizeof *stack->places);
    memmove(stack->pcs, stack->pcs + 1, (size_t)stack->count * sizeof *stack->pcs);
}
