#include "runner/machine/topology.h"

#include <glib.h>
#include <unistd.h>

enum { DECIMAL = 10, KIB = 1024 };

typedef struct {
    long bytes, ways, line;
} Cache;

static char *read_text(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* 0 if there is none. */
static long read_number(const char *folder, const char *name) {
    g_autofree char *text = read_text(folder, name);
    return text ? g_ascii_strtoll(text, NULL, DECIMAL) : 0;
}

/* The C library asks the processor, but only on the core where ubound started. */
static Cache cache_of_first_core(int level) {
    static const int names[][3] = {
        {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL1_DCACHE_ASSOC, _SC_LEVEL1_DCACHE_LINESIZE},
        {_SC_LEVEL2_CACHE_SIZE, _SC_LEVEL2_CACHE_ASSOC, _SC_LEVEL2_CACHE_LINESIZE},
        {_SC_LEVEL3_CACHE_SIZE, _SC_LEVEL3_CACHE_ASSOC, _SC_LEVEL3_CACHE_LINESIZE}};
    return (Cache){sysconf(names[level][0]), sysconf(names[level][1]), sysconf(names[level][2])};
}

static Cache data_cache(const char *folder, int core, int level) {
    for (int index = 0;; index++) {
        g_autofree char *own = g_strdup_printf("%s/cpu%d/cache/index%d", folder, core, index);
        g_autofree char *type = read_text(own, "type");
        /* A container may have no /sys. */
        if (!type)
            return index == 0 ? cache_of_first_core(level) : (Cache){0};
        if (!g_str_has_prefix(type, "Instruction") && read_number(own, "level") == level + 1)
            return (Cache){read_number(own, "size") * KIB,
                           read_number(own, "ways_of_associativity"),
                           read_number(own, "coherency_line_size")};
    }
}

void ub_describe_caches(const char *folder, int core, UbMachine *machine) {
    for (int level = UB_LEVEL_L1; level < UB_LEVEL_MEMORY; level++) {
        Cache cache = data_cache(folder, core, level);
        if (cache.bytes <= 0)
            continue;
        machine->levels[level].bytes = (double)cache.bytes;
        machine->levels[level].ways = (int)MAX(cache.ways, 0);
        if (level == UB_LEVEL_L1 && cache.line >= (long)sizeof(void *))
            machine->line_bytes = (int)cache.line;
    }
}

UbCoreKind ub_core_kind(const char *folder, int core) {
    enum { LINE = 64, MOST_WAYS = 12 };
    g_autofree char *own = g_strdup_printf("%s/cpu%d", folder, core);
    Cache cache = data_cache(folder, core, UB_LEVEL_L1);
    /* A virtual machine may hide them; 32 KiB in 8 ways is the least that is common. */
    if (cache.ways <= 1 || cache.bytes < cache.ways * LINE)
        cache = (Cache){32L * KIB, 8, LINE};
    return (UbCoreKind){(int)MIN(cache.bytes / cache.ways / LINE, UB_MAX_SETS),
                        (int)MIN(cache.ways, MOST_WAYS), (int)read_number(own, "cpu_capacity")};
}

/* Cores of one kind differ a little in their highest clock. */
bool ub_is_same_core_kind(UbCoreKind one, UbCoreKind other) {
    static const double tolerance = 0.1;
    return one.sets == other.sets && one.ways == other.ways &&
           ABS(one.capacity - other.capacity) <= tolerance * MAX(one.capacity, other.capacity);
}

int ub_choose_timing_core(const char *folder, int former, int present) {
    return former == present ||
                   ub_is_same_core_kind(ub_core_kind(folder, former), ub_core_kind(folder, present))
               ? present
               : former;
}
