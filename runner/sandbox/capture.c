/* The program's pages in the sandbox: copying, rewinding and dropping them. */
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/sandbox/script.h"
#include "ubound/target.h"

static const uint64_t end_of_user_addresses = 0x7ffffffff000;

/* How far below its mapped part the stack may grow. */
enum { STACK_GROWTH = 1 << 20 };

/* A capture ends after one tick without a new page, or after the last. */
enum { CAPTURE_TICK_MICROSECONDS = 120 };

static UbRange clock_pages(const GArray *mappings) {
    UbRange pages = {0, 0};
    for (guint i = 0; i < mappings->len; i++) {
        const UbMapping *mapping = &g_array_index(mappings, UbMapping, i);
        if (g_str_has_prefix(mapping->name, "[vvar"))
            pages = (UbRange){pages.end ? pages.start : mapping->range.start, mapping->range.end};
    }
    return pages;
}

/* The kernel's own mappings may be sealed, which would make a munmap across them fail. */
static GArray *find_holes(const UbGuestMemory *memory, const GArray *own) {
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

static void list_ranges(UbSandbox *sandbox, bool has_writable) {
    UbRange *ranges = sandbox->memory->ranges;
    int count = 0;
    for (guint i = 0; i < sandbox->mappings->len && count < UB_GUEST_RANGES - 1; i++) {
        const UbMapping *mapping = &g_array_index(sandbox->mappings, UbMapping, i);
        if (!is_plain_memory(mapping) || (mapping->is_writable && !has_writable))
            continue;
        if (count > 0 && ranges[count - 1].end == mapping->range.start)
            ranges[count - 1].end = mapping->range.end;
        else
            ranges[count++] = mapping->range;
    }
    ranges[count] = (UbRange){0, 0};
}

static void add_reading(UbSandbox *sandbox, const void *to, uint64_t page) {
    add_call(sandbox,
             (UbSystemCall){SYS_pread64, {UB_GUEST_MEMORY_FILE, (uint64_t)to, UB_PAGE, page}});
}

static void add_unmapping(UbSandbox *sandbox, UbRange range) {
    add_call(sandbox, (UbSystemCall){SYS_munmap, {range.start, range.end - range.start}});
}

static bool holds_code(const UbMapping *mapping) {
    return mapping && mapping->is_executable && !mapping->is_writable && mapping->inode != 0;
}

static void unmap_everything(UbSandbox *sandbox) {
    for (guint i = 0; i < sandbox->holes->len; i++)
        add_unmapping(sandbox, g_array_index(sandbox->holes, UbRange, i));
    g_hash_table_remove_all(sandbox->kept.code);
    g_array_set_size(sandbox->kept.data, 0);
    sandbox->has_stale_code = false;
}

static int ascending(const void *one, const void *other) {
    return (*(const uint64_t *)one > *(const uint64_t *)other) -
           (*(const uint64_t *)one < *(const uint64_t *)other);
}

static void unmap_spare_pages(UbSandbox *sandbox) {
    GArray *spare = sandbox->spare_pages;
    ub_age_page_uses(&sandbox->kept);
    for (int i = 0; i < ub_guest_page_count(sandbox->memory); i++) {
        uint64_t page = sandbox->memory->pages[i];
        bool is_code = holds_code(ub_mapping_at(sandbox->mappings, page));
        g_array_append_vals(spare, &page, !ub_keep_page(&sandbox->kept, page, is_code));
    }
    g_array_sort(spare, ascending);
    const uint64_t *pages = (const uint64_t *)spare->data;
    for (guint first = 0, last = 0; first < spare->len; first = ++last) {
        while (last + 1 < spare->len && pages[last + 1] <= pages[last] + UB_PAGE)
            last++;
        add_unmapping(sandbox, (UbRange){pages[first], pages[last] + UB_PAGE});
    }
    for (guint i = 0; i < sandbox->altered_code->len; i++) {
        uint64_t page = g_array_index(sandbox->altered_code, uint64_t, i);
        add_reading(sandbox, GSIZE_TO_POINTER(page), page);
    }
}

void ub_sandbox_clear(UbSandbox *sandbox) {
    sandbox->steps = 0;
    sandbox->data_bytes = 0;
    if (sandbox->has_stale_code || g_hash_table_size(sandbox->kept.code) == UB_MOST_KEPT_CODE)
        unmap_everything(sandbox);
    else
        unmap_spare_pages(sandbox);
    *ub_guest_cell(sandbox->memory, GUEST_PAGE_COUNT) = 0;
    ub_sandbox_execute(sandbox, NULL);
    g_hash_table_remove_all(sandbox->copies);
    g_array_set_size(sandbox->altered_code, 0);
    g_array_set_size(sandbox->spare_pages, 0);
}

void ub_sandbox_start_empty(UbSandbox *sandbox) {
    g_autoptr(GArray) own = ub_read_mappings(getpid());
    sandbox->holes = find_holes(sandbox->memory, own);
    sandbox->own_clock = clock_pages(own).start;
    ub_sandbox_clear(sandbox);
}

void ub_sandbox_distrust_code(UbSandbox *sandbox) {
    sandbox->has_stale_code = true;
}

void ub_sandbox_note_use(UbSandbox *sandbox, uint64_t page) {
    ub_note_page_use(&sandbox->kept, page);
}

static bool is_copyable(const UbSandbox *sandbox, uint64_t page) {
    const UbMapping *mapping = ub_mapping_at(sandbox->mappings, page);
    return mapping && is_plain_memory(mapping);
}

static bool keeps_its_code(const GArray *before, const GArray *now) {
    for (guint i = 0; before && i < before->len; i++) {
        const UbMapping *old = &g_array_index(before, UbMapping, i);
        if (holds_code(old) && !ub_is_same_mapping(old, ub_mapping_at(now, old->range.start)))
            return false;
    }
    return true;
}

/* Reading them takes up to milliseconds. A device's memory cannot be mapped unnoticed, as it is
 * shared and so changes the sizes' difference. */
static void update_mappings(UbSandbox *sandbox, pid_t tid) {
    UbMemorySize size = ub_proc_memory_size(tid);
    if (size.all == sandbox->mapped_size.all && size.private == sandbox->mapped_size.private &&
        size.all > 0)
        return;
    g_autoptr(GArray) before = sandbox->mappings;
    sandbox->mappings = ub_read_mappings(tid);
    sandbox->mapped_size = size;
    if (!keeps_its_code(before, sandbox->mappings))
        unmap_everything(sandbox);
}

static void read_kept_data(UbSandbox *sandbox) {
    UbGuestMemory *memory = sandbox->memory;
    uint64_t *count = ub_guest_cell(memory, GUEST_PAGE_COUNT);
    for (guint i = 0; i < sandbox->kept.data->len; i++) {
        uint64_t page = g_array_index(sandbox->kept.data, uint64_t, i);
        if (!is_copyable(sandbox, page)) {
            add_unmapping(sandbox, (UbRange){page, page + UB_PAGE});
            continue;
        }
        add_reading(sandbox, memory->pool[*count], page);
        add_copy(sandbox, page, memory->pool[*count], UB_PAGE);
        memory->pages[(*count)++] = page;
    }
    g_array_set_size(sandbox->kept.data, 0);
}

static void describe_memory(UbSandbox *sandbox, const UbThreadState *state) {
    uint64_t *fresh_stack = ub_guest_cell(sandbox->memory, GUEST_FRESH_STACK);
    fresh_stack[1] = ub_thread_stack(state);
    fresh_stack[0] = fresh_stack[1] - STACK_GROWTH;
    UbRange clock = clock_pages(sandbox->mappings);
    const uint64_t clock_cells[] = {clock.start, clock.end, sandbox->own_clock};
    memcpy(ub_guest_cell(sandbox->memory, GUEST_CLOCK), clock_cells, sizeof clock_cells);
    list_ranges(sandbox, true);
}

void ub_sandbox_note_copies(UbSandbox *sandbox) {
    UbGuestMemory *memory = sandbox->memory;
    for (int i = (int)g_hash_table_size(sandbox->copies); i < ub_guest_page_count(memory); i++)
        g_hash_table_insert(sandbox->copies, GSIZE_TO_POINTER(memory->pages[i]), memory->pool[i]);
}

bool ub_sandbox_capture(UbSandbox *sandbox, pid_t tid, const UbThreadState *state, int pages,
                        GError **error) {
    UbGuestMemory *memory = sandbox->memory;
    update_mappings(sandbox, tid);
    const UbMapping *above = ub_mapping_from(sandbox->mappings, (uint64_t)memory);
    if ((above && above->range.start < (uint64_t)(memory + 1)) ||
        !ub_thread_read_vectors(tid, memory->first_vectors))
        return ub_refuse(error, UB_REASON_UNCOPYABLE);
    ub_guest_clear_float_flags(memory->first_vectors);
    ub_guest_set_state(memory->first_state, state);
    describe_memory(sandbox, state);
    sandbox->loads_since_calibration++;
    sandbox->dirty_line_count = UB_NONE;
    add_call(sandbox, ub_guest_thread_base_call(state));
    ub_sandbox_rewind(sandbox);
    read_kept_data(sandbox);
    *ub_guest_cell(memory, GUEST_PAGE_LIMIT) =
        (uint64_t)MIN(ub_guest_page_count(memory) + pages, GUEST_POOL_PAGES / 2);
    ub_sandbox_run_ticks(sandbox, ub_thread_pc(state), UB_GUEST_TICKS,
                         ub_sandbox_tick_period(sandbox, CAPTURE_TICK_MICROSECONDS));
    /* No count of pages, so that the first tick never ends it. */
    *ub_guest_cell(memory, GUEST_QUIET_PAGES) = GUEST_POOL_PAGES + 1;
    /* However it ends, a recording will find out why. */
    ub_sandbox_execute(sandbox, NULL);
    if (*ub_guest_cell(memory, GUEST_ENDING) == GUEST_UNREADABLE)
        sandbox->mapped_size = (UbMemorySize){0};
    *ub_guest_cell(memory, GUEST_PAGE_LIMIT) = GUEST_POOL_PAGES;
    *ub_guest_cell(memory, GUEST_FRESH_STACK + sizeof(uint64_t)) = 0;
    list_ranges(sandbox, false);
    return ub_sandbox_is_alive(sandbox) || ub_refuse(error, UB_REASON_COPY_ENDLESS);
}

static const uint8_t *copy_of(const UbSandbox *sandbox, uint64_t address) {
    return g_hash_table_lookup(sandbox->copies, GSIZE_TO_POINTER(address & -(uint64_t)UB_PAGE));
}

bool ub_sandbox_has_page(const UbSandbox *sandbox, uint64_t address) {
    return copy_of(sandbox, address) ||
           ub_is_kept_code(&sandbox->kept, address & -(uint64_t)UB_PAGE);
}

void ub_sandbox_fetch(UbSandbox *sandbox, const uint64_t *pages, int count) {
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(uint64_t));
    for (int i = 0; i < count; i++) {
        if (holds_code(ub_mapping_at(sandbox->mappings, pages[i])) &&
            ub_sandbox_has_page(sandbox, pages[i]))
            add_reading(sandbox, GSIZE_TO_POINTER(pages[i]), pages[i]);
        g_array_append_vals(wanted, &pages[i],
                            !ub_sandbox_has_page(sandbox, pages[i]) &&
                                is_copyable(sandbox, pages[i]));
    }
    if (wanted->len == 0)
        return;
    list_ranges(sandbox, true);
    ub_sandbox_touch(sandbox, (const uint64_t *)wanted->data, (int)wanted->len);
    ub_sandbox_execute(sandbox, NULL);
    list_ranges(sandbox, false);
}

bool ub_sandbox_ran_out(const UbSandbox *sandbox) {
    uint64_t ending = *ub_guest_cell(sandbox->memory, GUEST_ENDING);
    return ub_sandbox_is_alive(sandbox) &&
           (ending == GUEST_OUT_OF_PAGES ||
            (ending == GUEST_UNREADABLE &&
             is_copyable(sandbox, *ub_guest_cell(sandbox->memory, GUEST_MISSED_PAGE))));
}

static bool is_writable(const UbSandbox *sandbox, uint64_t address) {
    const UbMapping *mapping = ub_mapping_at(sandbox->mappings, address);
    return !mapping || mapping->is_writable;
}

void ub_sandbox_limit_writes(UbSandbox *sandbox, const uint64_t *lines, int count) {
    uint64_t *fresh_stack = ub_guest_cell(sandbox->memory, GUEST_FRESH_STACK);
    fresh_stack[1] = fresh_stack[0] + STACK_GROWTH;
    ub_sandbox_rewind(sandbox);
    sandbox->dirty_line_count = count > UB_GUEST_DIRTY_LINES ? UB_NONE : 0;
    for (int i = 0; i < count && sandbox->dirty_line_count != UB_NONE; i++) {
        const uint8_t *page = copy_of(sandbox, lines[i]);
        if (!page)
            continue;
        uint64_t *pair = sandbox->memory->dirty_lines[sandbox->dirty_line_count++];
        pair[0] = lines[i];
        pair[1] = (uint64_t)page + lines[i] % UB_PAGE;
    }
}

void ub_sandbox_rewind(UbSandbox *sandbox) {
    UbGuestMemory *memory = sandbox->memory;
    if (sandbox->dirty_line_count != UB_NONE)
        add_step(sandbox,
                 (UbGuestCommand){GUEST_RESTORE, .words = {(uint64_t)memory->dirty_lines,
                                                           (uint64_t)sandbox->dirty_line_count}});
    for (int i = 0; sandbox->dirty_line_count == UB_NONE && i < ub_guest_page_count(memory); i++)
        if (is_writable(sandbox, memory->pages[i]))
            add_copy(sandbox, memory->pages[i], memory->pool[i], UB_PAGE);
    add_copy(sandbox, (uint64_t)ub_guest_cell(memory, GUEST_REGISTERS), memory->first_state,
             sizeof memory->first_state);
    add_step(sandbox,
             (UbGuestCommand){GUEST_LOAD_VECTORS, .words = {(uint64_t)memory->first_vectors}});
}

void ub_sandbox_alter_code(UbSandbox *sandbox, uint64_t address, const void *bytes, size_t size) {
    for (uint64_t page = address & -(uint64_t)UB_PAGE; page < address + size; page += UB_PAGE)
        g_array_append_val(sandbox->altered_code, page);
    ub_sandbox_write(sandbox, address, bytes, size);
}
