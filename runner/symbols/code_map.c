#include "runner/symbols/code_map.h"

#include "runner/symbols/image_store.h"
#include "runner/symbols/unwind.h"
#include "ubound/target.h"
#include "ubound/translate.h"

/* Keeps ubound's memory bounded. Beyond it, further functions count as having no loops. */
enum { MAX_ANALYSED_INSTRUCTIONS = 400000, MAX_FUNCTION_BYTES = 300000 };

struct UbCodeMap {
    GHashTable *processes; /* UbModules, by pid */
    GPtrArray *images;
    const char *const *source_map;
    UbUnwinder *unwinder;
    GHashTable *functions;    /* by routine */
    GHashTable *string_loops; /* by instruction */
    GHashTable *kinds;        /* UbCodeKind, by routine */
    int analysed_instructions;
};

UbCodeMap *ub_code_map_new(const char *const *source_map) {
    UbCodeMap *map = g_new0(UbCodeMap, 1);
    map->source_map = source_map;
    map->processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ub_modules_free);
    map->images = ub_image_store_new();
    map->unwinder = ub_unwinder_new();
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
    ub_unwinder_free(map->unwinder);
    g_ptr_array_unref(map->images);
    g_free(map);
}

void ub_code_map_follow(UbCodeMap *map, const UbEvent *event) {
    if (event->kind == UB_EVENT_EXEC || event->kind == UB_EVENT_PROCESS_EXIT)
        g_hash_table_remove(map->processes, GINT_TO_POINTER(event->pid));
}

UbImage *ub_code_map_open(UbCodeMap *map, const char *path, GError **error) {
    UbImage *image = ub_image_open_as(path, path, &(UbSurroundings){NULL, map->source_map}, error);
    return image ? ub_image_store_add(map->images, image) : NULL;
}

static UbModules *begin_lookups(UbCodeMap *map, pid_t pid, pid_t tid) {
    UbModules *modules = g_hash_table_lookup(map->processes, GINT_TO_POINTER(pid));
    if (!modules) {
        modules = ub_modules_new(map->images, map->source_map);
        g_hash_table_insert(map->processes, GINT_TO_POINTER(pid), modules);
    }
    ub_modules_begin(modules, tid);
    return modules;
}

static UbCodePlace place_of(UbModules *modules, uint64_t pc) {
    const UbModule *module = ub_module_at(modules, pc);
    return module && module->image ? (UbCodePlace){module->image, pc - module->bias}
                                   : (UbCodePlace){0};
}

UbCodePlace ub_code_map_locate(UbCodeMap *map, pid_t pid, pid_t tid, uint64_t pc) {
    return place_of(begin_lookups(map, pid, tid), pc);
}

GArray *ub_code_map_open_all(UbCodeMap *map, pid_t pid, pid_t tid) {
    return ub_modules_open_all(begin_lookups(map, pid, tid));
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
        routine->body.end - routine->body.start <= MAX_FUNCTION_BYTES &&
        ub_image_has_code(place.image, routine)) {
        function = ub_function_analyze(place.image, routine);
        ub_function_forget_values(function);
        map->analysed_instructions += function->instruction_count;
        g_hash_table_insert(map->functions, (void *)routine, function);
    }
    return function;
}

const UbFunction *ub_code_map_known_function(const UbCodeMap *map, const UbRoutine *routine) {
    return g_hash_table_lookup(map->functions, routine);
}

const UbLoop *ub_code_map_loop(UbCodeMap *map, const UbFunction *function, uint64_t address) {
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

static UbCodeKind kind_of_routine(const UbImage *image, const UbRoutine *routine) {
    UbCodeKind of_file = ub_kind_of_file(ub_image_path(image));
    const char *witness = NULL;
    UbCodeKind by_name = routine ? ub_kind_of_function(routine->name, &witness) : UB_CODE_PROGRAM;
    return by_name == UB_CODE_PROGRAM || (witness && !ub_image_defines(image, witness)) ? of_file
                                                                                        : by_name;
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

/* Only a direct call, or one through the GOT, has a name. */
const char *ub_callee_at(UbCodePlace place) {
    for (unsigned size = UB_HOOK_SIZE; place.image && size <= UB_HOOK_SIZE + 1; size++) {
        uint64_t start = place.address + 1 - size;
        const uint8_t *bytes = ub_image_bytes(place.image, start, size);
        UbInstruction call = {0};
        if (bytes)
            ub_target_decode(bytes, size, start, &call);
        if (call.size == size && ub_has_trait(&call, UB_TRAIT_CALLS))
            return ub_callee_name(place.image, &call);
    }
    return NULL;
}

void ub_code_map_read_stack(UbCodeMap *map, pid_t pid, const UbThreadState *state,
                            UbStackCopy *copy, UbStack *stack) {
    stack->pcs[0] = ub_thread_pc(state);
    UbModules *modules = begin_lookups(map, pid, copy->tid);
    stack->count = 1 + ub_unwinder_list_calls(map->unwinder, modules, copy, state, stack->pcs + 1,
                                              UB_MAX_FRAMES - 1);
    for (int frame = 0; frame < stack->count; frame++)
        stack->places[frame] = place_of(modules, stack->pcs[frame]);
}
