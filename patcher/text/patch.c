/* Chooses the nests that get twins: the outermost that can have one, so that a short inner loop
 * is timed together with what surrounds it. */
#include "ubound/patch.h"

#include "patcher/text/fragments.h"
#include "patcher/text/markers.h"
#include "patcher/text/notes.h"
#include "patcher/text/placement.h"
#include "patcher/text/reach.h"
#include "patcher/twin/nest_finder.h"
#include "patcher/twin/patchability.h"
#include "ubound/threads.h"

enum { BYTES_IN_PART = 2048, PARTS_FOR_THREAD = 2 };

/* What the threads that patch one file share. */
typedef struct {
    const UbPatchOptions *options;
    const UbSource *source;
    UbExports *exports;
    const GArray *marked;
    bool follows_markers;
    GHashTable *matched; /* the selection's names that fit something */
    GMutex lock;         /* for that, and for the image's debug information */
    UbCallees *callees[UB_MOST_THREADS];
    struct Patcher *parts;
    GPtrArray *by_size; /* the same, the largest first */
} Work;

/* For some routines in a row. */
typedef struct Patcher {
    Work *work;
    guint first_routine, end_routine;
    uint64_t bytes;
    UbPatchedFile file;
    UbCallees *callees;
    GPtrArray *loops; /* UbPatchedLoop */
    char *missing_label;
} Patcher;

static void free_record(gpointer data) {
    UbPatchedLoop *record = data;
    g_free(record->id);
    g_free(record->file);
    g_free(record->reason);
    g_ptr_array_unref(record->kept);
    g_ptr_array_unref(record->assumed);
    g_free(record);
}

static const UbStatement *statement_of(const Patcher *patcher, const UbFunction *function,
                                       int instruction) {
    return ub_source_statement_at(patcher->file.source,
                                  function->instructions[instruction].address);
}

static UbSourcePlace physical_place(const Patcher *patcher, const UbFunction *function,
                                    const UbLoop *loop) {
    const UbStatement *header =
        statement_of(patcher, function, function->blocks[loop->header].first);
    return (UbSourcePlace){ub_source_path(patcher->file.source), NULL, header ? header->line : 0};
}

static UbPatchedLoop *add_record(Patcher *patcher, const UbFunction *function, const UbLoop *loop) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&patcher->work->lock);
    UbSourcePlace place = ub_loop_line(function, loop);
    if (!place.file)
        place = physical_place(patcher, function, loop);
    UbPatchedLoop *record = g_new(UbPatchedLoop, 1);
    *record = (UbPatchedLoop){ub_loop_id(function, loop), g_strdup(place.file), place.line,
                              .kept = g_ptr_array_new_with_free_func(g_free),
                              .assumed = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(patcher->loops, record);
    return record;
}

/* Returns whether the loops inside it are dealt with too. */
static bool patch_loop(Patcher *patcher, UbNestFinder *finder, const UbFunction *function,
                       const UbLoop *loop) {
    g_autoptr(UbNest) nest = ub_find_nest(
        finder, loop, patcher->work->options->replaces ? UB_MODE_REPLACE : UB_MODE_BESIDE);
    UbPatchedLoop *record = add_record(patcher, function, loop);
    record->outcome = ub_nest_patchability(nest, &record->reason);
    if (record->outcome != UB_PATCH_TWIN)
        return record->outcome == UB_PATCH_NO_ARRAYS;
    g_autoptr(GError) error = NULL;
    g_autoptr(UbTwin) twin =
        ub_place_twin(&patcher->file, nest, patcher->work->options->variant, &error);
    if (twin) {
        ub_describe_twin(patcher->file.source, twin, record);
    } else {
        record->outcome = UB_PATCH_REFUSED;
        record->reason = g_strdup(error->message);
    }
    return twin != NULL;
}

/* Markers stand around a loop or inside it. */
static bool is_marked(const Patcher *patcher, const UbFunction *function, const UbLoop *loop) {
    for (int i = 0; i < loop->blocks.count; i++) {
        const UbBlock *block = &function->blocks[loop->blocks.items[i]];
        for (int at = block->first; block->loop == loop && at <= block->last; at++) {
            const UbStatement *statement = statement_of(patcher, function, at);
            if (statement && ub_is_marked(patcher->work->marked, statement->start))
                return true;
        }
    }
    return false;
}

static bool is_selected(Patcher *patcher, const UbFunction *function, const UbLoop *loop) {
    char **names = patcher->work->options->selection.loops;
    if (!names)
        return !patcher->work->follows_markers || is_marked(patcher, function, loop);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&patcher->work->lock);
    bool is_named = false;
    for (; *names; names++)
        if (ub_names_loop(*names, function, loop, ub_loop_line(function, loop)) ||
            ub_names_loop(*names, function, loop, physical_place(patcher, function, loop))) {
            g_hash_table_add(patcher->work->matched, *names);
            is_named = true;
        }
    return is_named;
}

static bool is_selected_routine(Patcher *patcher, const UbRoutine *routine) {
    char **names = patcher->work->options->selection.functions;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&patcher->work->lock);
    bool is_named = !names;
    for (; names && *names; names++)
        if (ub_names_routine(*names, routine)) {
            g_hash_table_add(patcher->work->matched, *names);
            is_named = true;
        }
    return is_named;
}

static void patch_routine(Patcher *patcher, const UbRoutine *routine) {
    g_autoptr(UbFunction) function =
        ub_function_analyze(ub_source_image(patcher->file.source), routine);
    g_autoptr(UbNestFinder) finder = ub_nest_finder_new(patcher->callees, function);
    if (!patcher->missing_label)
        patcher->missing_label = ub_describe_missing_label(patcher->file.source, function);
    int selected_until = 0, done_until = 0;
    for (int number = 1; number <= function->loop_count; number++) {
        const UbLoop *loop = &function->loops[number - 1];
        if (is_selected(patcher, function, loop))
            selected_until = MAX(selected_until, loop->last_descendant);
        if (number <= selected_until && number > done_until &&
            patch_loop(patcher, finder, function, loop))
            done_until = loop->last_descendant;
    }
}

static bool check_unpatched(const UbSource *source, GError **error) {
    const GArray *symbols = ub_image_symbols(ub_source_image(source));
    UbTwinSymbol twin;
    for (guint i = 0; i < symbols->len; i++)
        if (ub_twin_symbol_parse(g_array_index(symbols, UbSymbol, i).name, &twin) &&
            ub_source_has_code(source, g_array_index(symbols, UbSymbol, i).address))
            return ub_fail(error, UB_ERROR_INPUT, "%s: is already patched; give its original",
                           ub_source_path(source));
    return true;
}

static bool check_matched(const GPtrArray *sources, GHashTable *matched, char **names,
                          const char *kind, GError **error) {
    for (; names && *names; names++)
        if (!g_hash_table_contains(matched, *names))
            return ub_fail(error, UB_ERROR_INPUT, "%s: has no %s '%s'%s; 'ubound loops' lists them",
                           ub_source_path(sources->pdata[0]), kind, *names,
                           sources->len > 1 ? ", nor has another file" : "");
    return true;
}

static void free_patch(void *data) {
    UbPatch *patch = data;
    g_string_free(patch->text, true);
    g_ptr_array_unref(patch->loops);
    g_free(patch->missing_label);
    g_free(patch);
}

static UbPatchedFile start_file(const Work *work) {
    return (UbPatchedFile){work->source, ub_edits_new(work->source), g_hash_table_new(NULL, NULL),
                           work->exports, g_array_new(false, false, sizeof(UbGrowth))};
}

static void patch_part(void *context, int thread, int number) {
    Work *work = context;
    UbImage *image = ub_source_image(work->source);
    if (!work->callees[thread])
        work->callees[thread] = ub_callees_new(image);
    Patcher *patcher = work->by_size->pdata[number];
    patcher->file = start_file(work);
    patcher->callees = work->callees[thread];
    patcher->loops = g_ptr_array_new();
    const GArray *routines = ub_image_routines(image);
    for (guint i = patcher->first_routine; i < patcher->end_routine; i++) {
        const UbRoutine *routine = &g_array_index(routines, UbRoutine, i);
        if (!routine->is_fragment && ub_source_has_code(work->source, routine->body.start) &&
            is_selected_routine(patcher, routine))
            patch_routine(patcher, routine);
    }
}

static UbPatch *join_parts(const Work *work, int count) {
    UbPatch *patch = g_new0(UbPatch, 1);
    patch->loops = g_ptr_array_new_with_free_func(free_record);
    patch->follows_markers = work->follows_markers;
    UbPatchedFile file = start_file(work);
    for (Patcher *part = work->parts; part < work->parts + count; part++) {
        ub_take_placements(&file, part->file);
        for (guint i = 0; i < part->loops->len; i++)
            g_ptr_array_add(patch->loops, part->loops->pdata[i]);
        g_ptr_array_unref(part->loops);
        if (!patch->missing_label)
            patch->missing_label = g_steal_pointer(&part->missing_label);
        g_free(part->missing_label);
    }
    ub_place_labels(&file);
    patch->text = ub_edits_apply(file.edits);
    ub_edits_free(file.edits);
    g_hash_table_unref(file.labels);
    g_array_unref(file.growths);
    return patch;
}

static int largest_first(const void *one, const void *other) {
    uint64_t a = (*(Patcher *const *)one)->bytes, b = (*(Patcher *const *)other)->bytes;
    return (a < b) - (a > b);
}

/* A large one that came last would leave the other threads idle. */
static void divide_into_parts(Work *work, const GArray *routines) {
    Patcher *part = NULL;
    for (guint i = 0; i < routines->len; i++) {
        if (!part || part->bytes >= BYTES_IN_PART) {
            part = &work->parts[work->by_size->len];
            *part = (Patcher){work, .first_routine = i};
            g_ptr_array_add(work->by_size, part);
        }
        UbRange body = g_array_index(routines, UbRoutine, i).body;
        part->bytes += body.end - body.start;
        part->end_routine = i + 1;
    }
    g_ptr_array_sort(work->by_size, largest_first);
}

static UbPatch *patch_source(const UbSource *source, const UbPatchOptions *options,
                             GHashTable *matched, UbExports *exports) {
    g_autoptr(GArray) marked = ub_find_marked_regions(ub_source_text(source));
    ub_add_byte_markers(source, marked);
    const GArray *routines = ub_image_routines(ub_source_image(source));
    g_autofree Patcher *parts = g_new(Patcher, routines->len + 1);
    g_autoptr(GPtrArray) by_size = g_ptr_array_new();
    Work work = {options,
                 source,
                 exports,
                 marked,
                 marked->len > 0 && ub_selection_is_empty(&options->selection),
                 matched,
                 .parts = parts,
                 .by_size = by_size};
    divide_into_parts(&work, routines);
    int count = (int)by_size->len;
    g_mutex_init(&work.lock);
    ub_image_prepare_for_threads(ub_source_image(source));
    ub_share_parts(count, ub_threads_for(count, PARTS_FOR_THREAD), patch_part, &work);
    for (int i = 0; i < UB_MOST_THREADS; i++)
        ub_callees_free(work.callees[i]);
    g_mutex_clear(&work.lock);
    return join_parts(&work, count);
}

/* Where the assembler stops reading. */
static void define_exports(const UbSource *source, const char *definitions, GString *text) {
    gssize end = (gssize)(text->len - (strlen(ub_source_text(source)) - ub_source_end(source)));
    g_autofree char *lines =
        g_strconcat("\n# ubound: for twins in other files\n", definitions, NULL);
    if (*definitions)
        g_string_insert(text, end, lines);
}

GPtrArray *ub_patch(const GPtrArray *sources, const UbPatchOptions *options, GError **error) {
    g_autoptr(GPtrArray) patches = g_ptr_array_new_with_free_func(free_patch);
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    g_autoptr(UbExports) exports = ub_exports_new(sources);
    for (guint i = 0; i < sources->len; i++) {
        if (!check_unpatched(sources->pdata[i], error))
            return NULL;
        g_ptr_array_add(patches, patch_source(sources->pdata[i], options, matched, exports));
    }
    for (guint i = 0; i < sources->len; i++) {
        g_autofree char *definitions = ub_export_definitions(exports, i);
        define_exports(sources->pdata[i], definitions, ((UbPatch *)patches->pdata[i])->text);
    }
    return check_matched(sources, matched, options->selection.functions, "function", error) &&
                   check_matched(sources, matched, options->selection.loops, "loop", error)
               ? g_steal_pointer(&patches)
               : NULL;
}
