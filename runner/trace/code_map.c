#include "runner/trace/code_map.h"

#include "runner/trace/unwind.h"

/* One library can take another's place at the same address, which no event announces. */
enum { MAPPINGS_LIFETIME = G_USEC_PER_SEC / 10, HEXADECIMAL = 16 };

/* A loop further up the stack than this is not looked for. */
enum { MAX_CALLS = 32 };

/* The fields of a line of /proc/PID/maps. */
enum { RANGE, PERMISSIONS, OFFSET, DEVICE, INODE, PATH, FIELD_COUNT };

typedef struct {
    UbRange range;
    uint64_t offset;
    const char *path; /* interned; NULL where no file is mapped */
} Mapping;

typedef struct {
    GArray *mappings; /* the executable ones */
    int64_t read_at;
    UbUnwinder *unwinder; /* for these mappings; NULL until it is needed */
} Process;

struct UbCodeMap {
    GHashTable *processes;     /* by pid */
    GHashTable *image_by_path; /* NULL for a file that cannot be read */
    GPtrArray *images;
    GHashTable *functions; /* by routine */
};

static void free_process(void *record) {
    Process *process = record;
    g_array_unref(process->mappings);
    ub_unwinder_free(process->unwinder);
    g_free(process);
}

UbCodeMap *ub_code_map_new(void) {
    UbCodeMap *map = g_new(UbCodeMap, 1);
    map->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    map->image_by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    map->images = g_ptr_array_new_with_free_func((GDestroyNotify)ub_image_free);
    map->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ub_function_free);
    return map;
}

void ub_code_map_free(UbCodeMap *map) {
    if (!map)
        return;
    g_hash_table_unref(map->processes);
    g_hash_table_unref(map->functions);
    g_hash_table_unref(map->image_by_path);
    g_ptr_array_unref(map->images);
    g_free(map);
}

void ub_code_map_follow(UbCodeMap *map, const UbEvent *event) {
    if (event->kind == UB_EVENT_EXEC || event->kind == UB_EVENT_PROCESS_EXIT)
        g_hash_table_remove(map->processes, GINT_TO_POINTER(event->pid));
}

static void add_if_executable(GArray *mappings, const char *line) {
    g_auto(GStrv) fields = g_strsplit(line, " ", FIELD_COUNT);
    if (g_strv_length(fields) < FIELD_COUNT || !strchr(fields[PERMISSIONS], 'x'))
        return;
    char *dash = NULL;
    const char *path = g_strchug(fields[PATH]);
    Mapping mapping = {.range.start = strtoull(fields[RANGE], &dash, HEXADECIMAL),
                       .offset = strtoull(fields[OFFSET], NULL, HEXADECIMAL),
                       .path = g_path_is_absolute(path) ? g_intern_string(path) : NULL};
    mapping.range.end = strtoull(dash + 1, NULL, HEXADECIMAL);
    g_array_append_val(mappings, mapping);
}

static GArray *read_mappings(pid_t pid, pid_t tid) {
    GArray *mappings = g_array_new(false, false, sizeof(Mapping));
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/maps", pid, tid);
    g_autofree char *text = NULL;
    if (g_file_get_contents(path, &text, NULL, NULL))
        for (char *rest = text; rest;)
            add_if_executable(mappings, strsep(&rest, "\n"));
    return mappings;
}

static bool are_same_mappings(const GArray *one, const GArray *other) {
    return one->len == other->len &&
           (one->len == 0 || memcmp(one->data, other->data, one->len * sizeof(Mapping)) == 0);
}

static const Process *read_process(UbCodeMap *map, pid_t pid, pid_t tid) {
    Process *process = g_new(Process, 1);
    *process = (Process){.mappings = read_mappings(pid, tid), .read_at = g_get_monotonic_time()};
    Process *earlier = g_hash_table_lookup(map->processes, GINT_TO_POINTER(pid));
    if (earlier && are_same_mappings(earlier->mappings, process->mappings))
        process->unwinder = g_steal_pointer(&earlier->unwinder);
    g_hash_table_insert(map->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static const Mapping *find_mapping(const Process *process, uint64_t pc) {
    for (guint i = 0; i < process->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(process->mappings, Mapping, i);
        if (mapping->range.start <= pc && pc < mapping->range.end)
            return mapping;
    }
    return NULL;
}

UbImage *ub_code_map_open(UbCodeMap *map, const char *path, GError **error) {
    /* The kernel names a mapped file by its real path. */
    g_autofree char *real_path = realpath(path, NULL);
    UbImage *image = real_path ? g_hash_table_lookup(map->image_by_path, real_path) : NULL;
    if (image)
        return image;
    image = ub_image_open(path, error);
    if (image) {
        g_ptr_array_add(map->images, image);
        g_hash_table_insert(map->image_by_path, g_strdup(real_path ? real_path : path), image);
    }
    return image;
}

static UbImage *image_of(UbCodeMap *map, const Mapping *mapping) {
    void *image = NULL;
    if (mapping->path &&
        !g_hash_table_lookup_extended(map->image_by_path, mapping->path, NULL, &image)) {
        image = ub_code_map_open(map, mapping->path, NULL);
        g_hash_table_insert(map->image_by_path, g_strdup(mapping->path), image);
    }
    return image;
}

UbCodePlace ub_code_map_locate(UbCodeMap *map, pid_t pid, pid_t tid, uint64_t pc) {
    const Process *process = g_hash_table_lookup(map->processes, GINT_TO_POINTER(pid));
    bool is_fresh = process && g_get_monotonic_time() - process->read_at < MAPPINGS_LIFETIME;
    const Mapping *mapping = is_fresh ? find_mapping(process, pc) : NULL;
    if (!mapping)
        mapping = find_mapping(read_process(map, pid, tid), pc);

    UbCodePlace place = {.image = mapping ? image_of(map, mapping) : NULL};
    if (place.image &&
        ub_image_address_of_offset(place.image, pc - mapping->range.start + mapping->offset,
                                   &place.address))
        return place;
    return (UbCodePlace){0};
}

void ub_code_map_open_all(UbCodeMap *map, pid_t pid, pid_t tid) {
    const GArray *mappings = read_process(map, pid, tid)->mappings;
    for (guint i = 0; i < mappings->len; i++)
        image_of(map, &g_array_index(mappings, Mapping, i));
}

const GPtrArray *ub_code_map_images(const UbCodeMap *map) {
    return map->images;
}

const UbFunction *ub_code_map_function(UbCodeMap *map, UbCodePlace place) {
    const UbRoutine *routine = place.image ? ub_image_routine_at(place.image, place.address) : NULL;
    if (!routine)
        return NULL;
    UbFunction *function = g_hash_table_lookup(map->functions, routine);
    if (!function) {
        function = ub_function_analyze(place.image, routine);
        g_hash_table_insert(map->functions, (void *)routine, function);
    }
    return function;
}

static UbLoopPlace loop_at(UbCodeMap *map, pid_t pid, pid_t tid, uint64_t pc) {
    UbCodePlace place = ub_code_map_locate(map, pid, tid, pc);
    const UbFunction *function = ub_code_map_function(map, place);
    const UbLoop *loop = function ? ub_function_loop_at(function, place.address) : NULL;
    return (UbLoopPlace){.function = loop ? function : NULL, .loop = loop};
}

UbLoopPlace ub_code_map_running_loop(UbCodeMap *map, pid_t pid, pid_t tid, uint64_t pc) {
    UbLoopPlace place = loop_at(map, pid, tid, pc);
    if (place.loop)
        return place;
    Process *process = g_hash_table_lookup(map->processes, GINT_TO_POINTER(pid));
    if (!process->unwinder)
        process->unwinder = ub_unwinder_new(tid);
    uint64_t calls[MAX_CALLS];
    int count = ub_unwinder_list_calls(process->unwinder, tid, calls, MAX_CALLS);
    for (int i = 0; i < count && !place.loop; i++)
        place = loop_at(map, pid, tid, calls[i]);
    return place;
}
