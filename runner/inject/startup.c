#include "runner/inject/startup.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "runner/inject/placement.h"
#include "runner/trace/memory.h"
#include "runner/trace/proc.h"

extern const uint8_t ub_huge_pages_code[], ub_huge_pages_moved[];

enum { HUGE_PAGE = 2 << 20 };

/* Another allocator may define glibc's names too, but keeps no size before its blocks. */
const UbModule *ub_find_c_library(const GArray *modules) {
    for (guint i = 0; i < modules->len; i++) {
        const UbModule *module = &g_array_index(modules, UbModule, i);
        bool is_glibc = modules->len == 1
                            ? ub_image_defines(module->image, "_int_malloc")
                            : ub_kind_of_file(ub_image_path(module->image)) == UB_CODE_SYSTEM;
        if (is_glibc && ub_image_defines(module->image, "__libc_free"))
            return module;
    }
    return NULL;
}

uint64_t ub_map_beside(UbTracer *tracer, pid_t pid, const UbModule *module, uint64_t code_bytes,
                       uint64_t data_bytes) {
    enum { REACH = 1 << 30, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE };
    uint64_t near = module->mapping.range.start, bytes = code_bytes + data_bytes;
    g_autoptr(GArray) mappings = ub_read_mappings(pid);
    if (ub_proc_has_own_filter(pid) || !ub_may_hook(mappings, near))
        return 0;
    struct rlimit stack = {RLIM_INFINITY, RLIM_INFINITY};
    prlimit(pid, RLIMIT_STACK, NULL, &stack);
    /* Above a static program, its heap is yet to come. */
    UbRoomNeeds needs = {{near - MIN(near, REACH), near}, near, bytes, stack.rlim_cur, true};
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(UbRange));
    uint64_t start = ub_find_free_pages(mappings, none, &needs).start;
    UbSystemCall map = {SYS_mmap, {start, bytes, PROT_READ | PROT_EXEC, FLAGS, UINT64_MAX, 0}};
    UbSystemCall protect = {SYS_mprotect, {start + code_bytes, data_bytes, PROT_READ | PROT_WRITE}};
    int64_t address = 0, failure = 0;
    return start && ub_tracer_call(tracer, pid, &map, &address) && (uint64_t)address == start &&
                   (!data_bytes || (ub_tracer_call(tracer, pid, &protect, &failure) && !failure))
               ? start
               : 0;
}

bool ub_divert(pid_t pid, const UbModule *module, UbRange covered, const UbCode *code,
               uint64_t place, uint64_t entry) {
    uint64_t site = covered.start + module->bias, size = covered.end - covered.start;
    const uint8_t *original = ub_image_bytes(module->image, covered.start, size);
    g_autofree uint8_t *bytes = g_malloc0((size_t)code->size), *found = g_malloc(size);
    uint8_t jump[UB_HOOK_SIZE];
    ub_encode_hook(site, entry, jump);
    return ub_peek(pid, site, found, size) && memcmp(found, original, size) == 0 &&
           ub_code_link(code, place, module->bias, bytes) &&
           ub_poke(pid, place, bytes, (size_t)code->size) && ub_poke(pid, site, jump, sizeof jump);
}

bool ub_insert_prefetch(UbTracer *tracer, pid_t pid, const UbModule *module,
                        const UbPrefetch *prefetch) {
    uint64_t place = ub_map_beside(tracer, pid, module, (uint64_t)prefetch->code->size, 0);
    return place && ub_divert(pid, module, prefetch->covered, prefetch->code, place, place);
}

static bool wrap_mmap(UbTracer *tracer, pid_t pid, const UbModule *library) {
    uint64_t entry = ub_image_symbol_address(library->image, "mmap");
    size_t size = (size_t)(ub_huge_pages_moved - ub_huge_pages_code);
    UbRange covered;
    g_autoptr(UbCode) moved = entry ? ub_move_entry(library->image, entry, true, &covered) : NULL;
    uint64_t place = moved ? ub_map_beside(tracer, pid, library, UB_PAGE, 0) : 0;
    return place && ub_poke(pid, place, ub_huge_pages_code, size) &&
           ub_divert(pid, library, covered, moved, place + size, place);
}

bool ub_advise_huge_pages(UbTracer *tracer, pid_t pid, const GArray *modules) {
    const UbModule *library = ub_find_c_library(modules);
    g_autoptr(GArray) mappings = ub_read_mappings(pid);
    bool is_advised = library && wrap_mmap(tracer, pid, library);
    for (guint i = 0; i < mappings->len && !ub_proc_has_own_filter(pid); i++) {
        const UbMapping *mapping = &g_array_index(mappings, UbMapping, i);
        uint64_t bytes = mapping->range.end - mapping->range.start;
        UbSystemCall advise = {SYS_madvise, {mapping->range.start, bytes, MADV_HUGEPAGE}};
        int64_t failure = 0;
        if (mapping->is_writable && !mapping->is_shared && bytes >= HUGE_PAGE)
            is_advised |= ub_tracer_call(tracer, pid, &advise, &failure) && !failure;
    }
    return is_advised;
}
