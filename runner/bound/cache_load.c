#include "runner/bound/cache_load.h"

#include "runner/bound/first_level.h"

enum { TABLE_SIZE = 4096, MOST_LINES = TABLE_SIZE / 2 };

/* Numbers that were added in the current round. */
typedef struct {
    uint64_t numbers[TABLE_SIZE];
    int rounds[TABLE_SIZE], round;
} Set;

struct UbCacheLoad {
    const UbRecording *recording;
    const UbSandbox *sandbox;
    GArray *listed, *accesses;
    UbCoreKind cache;
    Set lines, pages;
    int line_count, page_count;
    int in_set[UB_MAX_SETS];
    UbLoadState state;
};

static bool add_number(Set *set, uint64_t number) {
    size_t slot = (number * 0x9e3779b97f4a7c15 >> 32) % TABLE_SIZE;
    for (; set->rounds[slot] == set->round; slot = (slot + 1) % TABLE_SIZE)
        if (set->numbers[slot] == number)
            return false;
    set->numbers[slot] = number;
    set->rounds[slot] = set->round;
    return true;
}

UbCacheLoad *ub_cache_load_new(const UbRecording *recording, const UbSandbox *sandbox,
                               GArray *lines) {
    UbCacheLoad *load = g_new0(UbCacheLoad, 1);
    load->recording = recording;
    load->sandbox = sandbox;
    load->listed = lines;
    load->accesses = g_array_new(false, false, sizeof(UbAccess));
    load->cache = ub_sandbox_core_kind(sandbox);
    ub_cache_load_empty(load);
    return load;
}

void ub_cache_load_free(UbCacheLoad *load) {
    g_array_unref(load->accesses);
    g_free(load);
}

void ub_cache_load_empty(UbCacheLoad *load) {
    load->lines.round++;
    load->pages.round++;
    load->line_count = load->page_count = 0;
    load->state = UB_LOAD_FITS;
    memset(load->in_set, 0, sizeof load->in_set);
}

/* The list of lines and the guest's own data need room too. A mask's idle lanes may lie in a page
 * that was never copied. */
static void add_line(UbCacheLoad *load, uint64_t line) {
    uint64_t address = line * UB_LINE;
    if (!add_number(&load->lines, line))
        return;
    load->line_count++;
    if (load->listed && ub_sandbox_has_page(load->sandbox, address))
        g_array_append_val(load->listed, address);
    load->page_count += add_number(&load->pages, address / UB_PAGE);
    if (++load->in_set[line % (uint64_t)load->cache.sets] >= load->cache.ways ||
        load->line_count > load->cache.sets * load->cache.ways * 2 / 3 ||
        load->page_count > UB_TLB_PAGES)
        load->state = load->line_count < MOST_LINES ? UB_LOAD_OVERFLOWS : UB_LOAD_IS_TOO_LARGE;
}

UbLoadState ub_cache_load_add(UbCacheLoad *load, int step) {
    const UbStep *added = ub_step(load->recording, step);
    ub_list_accesses(load->recording, added, load->accesses);
    if (load->state != UB_LOAD_IS_TOO_LARGE)
        add_line(load, (added->stack_pointer - 1) / UB_LINE);
    for (guint i = 0; i < load->accesses->len; i++) {
        const UbAccess *access = &g_array_index(load->accesses, UbAccess, i);
        /* A scan of a string is given no real limit. */
        uint64_t end = access->address + MIN(access->size, (uint64_t)UB_TLB_PAGES * UB_PAGE);
        for (uint64_t line = access->address / UB_LINE;
             line * UB_LINE < end && load->state != UB_LOAD_IS_TOO_LARGE; line++)
            add_line(load, line);
    }
    return load->state;
}
