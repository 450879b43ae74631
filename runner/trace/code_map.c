#include "runner/trace/code_map.h"

#include "runner/trace/mappings.h"
#include "runner/trace/unwind.h"
#include "ubound/translate.h"

/* One library can take another's place at the same address, which no event announces. */
enum { MAPPINGS_LIFETIME = G_USEC_PER_SEC / 10 };

/* Keeps ubound's memory bounded. Beyond it, further functions count as having no loops. */
enum { MAX_ANALYSED_INSTRUCTIONS = 400000, MAX_FUNCTION_BYTES = 300000 };

typedef struct {
    GArray *mappings; /* the executable ones */
    int64_t read_at;
    UbUnwinder *unwinder; /* for these mappings; NULL until it is needed */
} Process;

struct UbCodeMap {
    GHashTable *processes;     /* by pid */
    GHashTable *image_by_path; /* NULL for a file that cannot be read */
    GPtrArray *images;
    GHashTable *functions;    /* by routine */
    GHashTable *string_loops; /* by instruction */
    GHashTable *kinds;        /* UbCodeKind, by routine */
    int analysed_instructions;
};

static void free_process(void *record) {
    Process *process = record;
    g_array_unref(process->mappings);
    ub_unwinder_free(process->unwinder);
    g_free(process);
}

UbCodeMap *ub_code_map_new(void) {
    UbCodeMap *map = g_new0(UbCodeMap, 1);
    map->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    map->image_by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    map->images = g_ptr_array_new_with_free_func((GDestroyNotify)ub_image_free);
    map->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ub_function_free);
    map->string_loops = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    map->kinds = g_hash_table_new(NULL, NULL);
    return map;
}

void ub_code_map_free(UbCodeMap *map) {
    if (!map)
        return;
    g_hash_table_unref(map->processes);
    g_hash_table_unref(map->kinds);
    g_hash_table_unref(map->string_loops);
    g_hash_table_unref(map->functions);
    g_hash_table_unref(map->image_by_path);
    g_ptr_array_unref(map->images);
    g_free(map);
}

void ub_code_map_follow(UbCodeMap *map, const UbEvent *event) {
    if (event->kind == UB_EVENT_EXEC || event->kind == UB_EVENT_PROCESS_EXIT)
        g_hash_table_remove(map->processes, GINT_TO_POINTER(event->pid));
}

static GArray *read_code_mappings(pid_t tid) {
    g_autoptr(GArray) all = ub_read_mappings(tid);
    GArray *code = g_array_new(false, false, sizeof(UbMapping));
    for (guint i = 0; i < all->len; i++)
        if (g_array_index(all, UbMapping, i).is_executable)
            g_array_append_val(code, g_array_index(all, UbMapping, i));
    return code;
}

static bool are_same_mappings(const GArray *one, const GArray *other) {
    bool are_same = one->len == other->len;
    for (guint i = 0; are_same && i < one->len; i++) {
        const UbMapping *a = &g_array_index(one, UbMapping, i),
                        *b = &g_array_index(other, UbMapping, i);
        are_same = a->range.start == b->range.start && a->range.end == b->range.end &&
                   a->offset == b->offset && a->name == b->name;
    }
    return are_same;
}

static const Process *read_process(UbCodeMap *map, pid_t pid, pid_t tid) {
    Process *process = g_new(Process, 1);
    *process = (Process){.mappings = read_code_mappings(tid), .read_at = g_get_monotonic_time()};
    Process *earlier = g_hash_table_lookup(map->processes, GINT_TO_POINTER(pid));
    if (earlier && are_same_mappings(earlier->mappings, process->mappings))
        process->unwinder = g_steal_pointer(&earlier->unwinder);
    g_hash_table_insert(map->processes, GINT_TO_POINTER(pid), process);
    return process;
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

static UbImage *image_of(UbCodeMap *map, const UbMapping *mapping) {
    void *image = NULL;
    if (g_path_is_absolute(mapping->name) &&
        !g_hash_table_lookup_extended(map->image_by_path, mapping->name, NULL, &image)) {
        image = ub_code_map_open(map, mapping->name, NULL);
        g_hash_table_insert(map->image_by_path, g_strdup(mapping->name), image);
    }
    return image;
}

UbCodePlace ub_code_map_locate(UbCodeMap *map, pid_t pid, pid_t tid, uint64_t pc) {
    const Process *process = g_hash_table_lookup(map->processes, GINT_TO_POINTER(pid));
    bool is_fresh = process && g_get_monotonic_time() - process->read_at < MAPPINGS_LIFETIME;
    const UbMapping *mapping = is_fresh ? ub_mapping_at(process->mappings, pc) : NULL;
    if (!mapping)
        mapping = ub_mapping_at(read_process(map, pid, tid)->mappings, pc);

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
        image_of(map, &g_array_index(mappings, UbMapping, i));
}

const GPtrArray *ub_code_map_images(const UbCodeMap *map) {
    return map->images;
}

const UbFunction *ub_code_map_function(UbCodeMap *map, UbCodePlace place) {
    const UbRoutine *routine = place.image ? ub_image_routine_at(place.image, place.address) : NULL;
    if (!routine)
        return NULL;
    UbFunction *function = g_hash_table_lookup(map->functions, routine);
    if (!function && map->analysed_instructions < MAX_ANALYSED_INSTRUCTIONS &&
        routine->body.end - routine->body.start <= MAX_FUNCTION_BYTES) {
        function = ub_function_analyze(place.image, routine);
        ub_function_forget_values(function);
        map->analysed_instructions += function->instruction_count;
        g_hash_table_insert(map->functions, (void *)routine, function);
    }
    return function;
}

static const UbLoop *innermost_loop(UbCodeMap *map, const UbFunction *function, uint64_t address) {
    int index = function ? ub_function_instruction_at(function, address) : UB_NONE;
    if (index == UB_NONE)
        return NULL;
    const UbInstruction *instruction = &function->instructions[index];
    UbLoggedAccess access;
    if (!ub_describe_string(instruction, &access) || !access.repeats || !access.stores)
        return ub_function_loop_at(function, address);
    if (!g_hash_table_contains(map->string_loops, instruction))
        g_hash_table_insert(map->string_loops, (void *)instruction,
                            ub_string_loop(function, index));
    return g_hash_table_lookup(map->string_loops, instruction);
}

static bool defines(const UbImage *image, const char *name) {
    const GArray *symbols = ub_image_symbols(image);
    for (guint i = 0; i < symbols->len; i++)
        if (g_str_equal(g_array_index(symbols, UbSymbol, i).name, name))
            return true;
    return false;
}

static UbCodeKind kind_of_routine(const UbImage *image, const UbRoutine *routine) {
    UbCodeKind of_file = ub_kind_of_file(ub_image_path(image));
    const char *witness = NULL;
    UbCodeKind by_name = routine ? ub_kind_of_function(routine->name, &witness) : UB_CODE_PROGRAM;
    return by_name == UB_CODE_PROGRAM || (witness && !defines(image, witness)) ? of_file : by_name;
}

UbCodeKind ub_code_map_kind(UbCodeMap *map, UbCodePlace place) {
    if (!place.image)
        return UB_CODE_SYSTEM;
    const UbRoutine *routine = ub_image_routine_at(place.image, place.address);
    void *kind;
    if (!routine)
        return kind_of_routine(place.image, NULL);
    if (!g_hash_table_lookup_extended(map->kinds, routine, NULL, &kind))
        g_hash_table_insert(map->kinds, (void *)routine,
                            kind = GINT_TO_POINTER(kind_of_routine(place.image, routine)));
    return (UbCodeKind)GPOINTER_TO_INT(kind);
}

const char *ub_code_map_callee(UbCodeMap *map, UbCodePlace place) {
    const UbFunction *caller = ub_code_map_function(map, place);
    int call = caller ? ub_function_instruction_at(caller, place.address) : UB_NONE;
    return call == UB_NONE ? NULL : ub_callee_name(caller->image, &caller->instructions[call]);
}

/* The C library's own name for such a function is one of dozens, or is stripped. */
static const char *copying_callee(UbCodeMap *map, UbCodePlace place) {
    static const char *const names[] = {"memcpy",       "memmove",       "memset",       "mempcpy",
                                        "__memcpy_chk", "__memmove_chk", "__memset_chk", NULL};
    const char *name = ub_code_map_callee(map, place);
    return name && g_strv_contains(names, name) ? g_intern_string(name) : NULL;
}

void ub_code_map_read_stack(UbCodeMap *map, pid_t pid, pid_t tid, const UbThreadState *state,
                            UbStack *stack) {
    stack->pcs[0] = ub_thread_pc(state);
    stack->places[0] = ub_code_map_locate(map, pid, tid, stack->pcs[0]);
    Process *process = g_hash_table_lookup(map->processes, GINT_TO_POINTER(pid));
    if (!process->unwinder)
        process->unwinder = ub_unwinder_new(tid);
    stack->count = 1 + ub_unwinder_list_calls_from(process->unwinder, tid, state, stack->pcs + 1,
                                                   UB_MAX_FRAMES - 1);
    for (int frame = 1; frame < stack->count; frame++)
        stack->places[frame] = ub_code_map_locate(map, pid, tid, stack->pcs[frame]);
}

int ub_code_map_list_loops(UbCodeMap *map, const UbStack *stack, int first, int end,
                           UbRunningLoop *loops, int capacity) {
    int count = 0;
    for (int frame = first; frame < end && count < capacity; frame++) {
        UbCodePlace place = stack->places[frame];
        const UbFunction *function = ub_code_map_function(map, place);
        for (int i = 0; frame == 1 && i < count; i++)
            loops[i].called_as = copying_callee(map, place);
        for (const UbLoop *loop = innermost_loop(map, function, place.address);
             loop && count < capacity; loop = loop->parent)
            loops[count++] =
                (UbRunningLoop){{function, loop}, stack->pcs[frame] - place.address, NULL};
    }
    return count;
}

UbLoopPlace ub_code_map_running_loop(UbCodeMap *map, pid_t pid, pid_t tid) {
    UbThreadState state;
    if (!ub_thread_read(tid, &state))
        return (UbLoopPlace){0};
    UbCodePlace place = ub_code_map_locate(map, pid, tid, ub_thread_pc(&state));
    const UbFunction *function = ub_code_map_function(map, place);
    const UbLoop *loop = function ? ub_function_loop_at(function, place.address) : NULL;
    if (loop)
        return (UbLoopPlace){function, loop};
    UbStack stack;
    UbRunningLoop caller = {0};
    ub_code_map_read_stack(map, pid, tid, &state, &stack);
    ub_code_map_list_loops(map, &stack, 1, stack.count, &caller, 1);
    return caller.place;
}
