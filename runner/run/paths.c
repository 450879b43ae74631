#include "runner/run/paths.h"

#include <math.h>

typedef struct {
    UbLive *live;
    UbProcess *process;
    UbLogSample *sample;
    bool follows_runtime;
} Path;

static void extend(Path *path, UbLogCall call) {
    UbLog *log = path->live->log;
    const UbLogCall *last = ub_log_call(log, path->sample->call);
    bool recurs =
        last->routine == call.routine && last->function == call.function && last->file == call.file;
    call.caller = recurs ? last->caller : path->sample->call;
    path->sample->call = ub_log_add_call(log, call);
}

/* Only the thread that opens a region has its callers on its stack. */
static void enter_region(Path *path, int routine) {
    GHashTable *regions = path->process->region_paths;
    UbLogSample *sample = path->sample;
    if (sample->call != UB_NO_CALL) {
        g_hash_table_insert(regions, GINT_TO_POINTER(routine), GINT_TO_POINTER(sample->call));
        return;
    }
    sample->call = GPOINTER_TO_INT(g_hash_table_lookup(regions, GINT_TO_POINTER(routine)));
    sample->has_borrowed_path = true;
}

static void add_place(Path *path, UbCodePlace place, bool is_innermost) {
    UbCodeKind kind = ub_code_map_kind(path->live->map, place);
    path->follows_runtime |= kind == UB_CODE_THREADS;
    bool starts_thread =
        kind == UB_CODE_SYSTEM && path->sample->call == UB_NO_CALL && !is_innermost;
    if (!place.image || kind == UB_CODE_THREADS || starts_thread)
        return;
    const UbRoutine *routine = ub_image_routine_at(place.image, place.address);
    guint known = path->live->log->routines->len;
    int number = ub_log_add_routine(path->live->log, (UbLogRoutine){place.image, routine});
    if (number >= (int)known && !is_innermost && !ub_is_library_image(place.image))
        ub_image_keep_files(place.image, place.address);
    if (path->follows_runtime)
        enter_region(path, number);
    path->follows_runtime = false;
    extend(path, (UbLogCall){.routine = number, .address = place.address});
}

static void add_python_frames(Path *path, pid_t tid, const UbPythonStack *python) {
    for (int i = python->count; i-- > 0;) {
        UbSourcePlace place = ub_python_place(path->process->python, tid, python, i);
        if (place.function)
            extend(path, (UbLogCall){UB_NO_CALL, UB_NONE, (uint64_t)place.line, place.function,
                                     place.file});
    }
}

static void meet_python(UbLive *live, UbProcess *process, UbCodePlace place, uint64_t pc) {
    process->python = ub_python_new(place.image, pc - place.address);
    g_autofree char *obstacle = ub_python_obstacle(process->python);
    if (obstacle && !g_ptr_array_find_with_equal_func(live->warnings, obstacle, g_str_equal, NULL))
        g_ptr_array_add(live->warnings, g_steal_pointer(&obstacle));
}

/* Python's frames take the place of the interpreter's, down to the one that runs the innermost. */
void ub_log_path(UbLive *live, UbProcess *process, pid_t tid, const UbThreadState *state,
                 const UbStack *stack, UbPythonStack *python, UbLogSample *sample) {
    Path path = {live, process, sample, false};
    int evaluation = 0, frame = stack->count - 1;
    while (evaluation < stack->count && !ub_runs_python_code(stack->places[evaluation]))
        evaluation++;
    if (evaluation < stack->count && !process->python) {
        meet_python(live, process, stack->places[evaluation], stack->pcs[evaluation]);
        ub_python_read_stack(process->python, tid, state, python);
    }
    if (evaluation < stack->count && python->count > 0) {
        for (; frame > evaluation && stack->places[frame].image != ub_python_image(process->python);
             frame--)
            add_place(&path, stack->places[frame], false);
        add_python_frames(&path, tid, python);
        frame = evaluation - 1;
    }
    for (; frame >= 0; frame--)
        add_place(&path, stack->places[frame], frame == 0);
}

static bool is_named(char *const *names, const char *function) {
    for (; function && *names; names++)
        if (ub_names_routine(*names, &(UbRoutine){.name = function}))
            return true;
    return false;
}

static bool names_call(const UbLive *live, const UbLogCall *call) {
    char *const *names = live->setup->under;
    if (call->routine == UB_NONE)
        return is_named(names, call->function);
    const UbRoutine *routine = ub_log_routine(live->log, call->routine)->routine;
    g_autoptr(GPtrArray) frames = ub_call_path_new();
    ub_append_frames(frames, ub_place_of_call(live->log, call));
    bool is_found = routine && is_named(names, routine->name);
    for (guint i = 0; i < frames->len; i++)
        is_found |= is_named(names, ((const UbCallFrame *)frames->pdata[i])->function);
    return is_found;
}

bool ub_is_under(UbLive *live, int call) {
    while (live->setup->under && (int)live->is_under->len <= call) {
        const UbLogCall *next = ub_log_call(live->log, live->is_under->len);
        bool is_under =
            live->is_under->len > 0 &&
            (g_array_index(live->is_under, bool, next->caller) || names_call(live, next));
        g_array_append_val(live->is_under, is_under);
    }
    return !live->setup->under || g_array_index(live->is_under, bool, call);
}

typedef struct {
    double seconds;
    int samples, counted;
} Caller;

double ub_note_caller(UbLive *live, int scope, const UbLogSample *sample, bool is_counted) {
    enum { FEWEST_SAMPLES = 3 };
    static const double least_share = 0.1, least_share_of_program = 0.02;
    UbLiveScope *own = ub_live_scope(live, scope);
    int routine = ub_log_scope(live->log, scope)->routine;
    void *key = GINT_TO_POINTER(
        scope > UB_GENERATED_SCOPE ? ub_call_before(live->log, sample->call, routine) : UB_NO_CALL);
    Caller *caller = g_hash_table_lookup(own->callers, key);
    if (!caller)
        g_hash_table_insert(own->callers, key, caller = g_new0(Caller, 1));
    caller->seconds += sample->seconds;
    caller->counted += is_counted && own->is_divided;
    double share = caller->seconds / own->seconds;
    bool matters = ++caller->samples >= FEWEST_SAMPLES && share >= least_share &&
                   caller->seconds >= least_share_of_program * live->seconds;
    own->is_divided |= matters && share <= 1 - least_share && key && !sample->has_borrowed_path;
    return own->is_divided && matters ? (double)caller->counted : NAN;
}
