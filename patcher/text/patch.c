/* Chooses the nests that get twins: the outermost that can have one, so that a short inner loop
 * is timed together with what surrounds it. */
#include "ubound/patch.h"

#include "patcher/text/fragments.h"
#include "patcher/text/markers.h"
#include "patcher/text/notes.h"
#include "patcher/text/placement.h"
#include "patcher/twin/nest_finder.h"
#include "patcher/twin/patchability.h"

typedef struct {
    const UbPatchOptions *options;
    UbPatchedFile file;
    UbPatch *patch;
    const GArray *marked;
    GHashTable *matched; /* the selection's names that fit something */
    UbCallees *callees;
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
    UbSourcePlace place = ub_loop_line(function, loop);
    if (!place.file)
        place = physical_place(patcher, function, loop);
    UbPatchedLoop *record = g_new(UbPatchedLoop, 1);
    *record = (UbPatchedLoop){ub_loop_id(function, loop), g_strdup(place.file), place.line,
                              .kept = g_ptr_array_new_with_free_func(g_free),
                              .assumed = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(patcher->patch->loops, record);
    return record;
}

/* Returns whether the loops inside it are dealt with too. */
static bool patch_loop(Patcher *patcher, UbNestFinder *finder, const UbFunction *function,
                       const UbLoop *loop) {
    g_autoptr(UbNest) nest =
        ub_find_nest(finder, loop, patcher->options->replaces ? UB_MODE_REPLACE : UB_MODE_BESIDE);
    UbPatchedLoop *record = add_record(patcher, function, loop);
    record->outcome = ub_nest_patchability(nest, &record->reason);
    if (record->outcome != UB_PATCH_TWIN)
        return record->outcome == UB_PATCH_NO_ARRAYS;
    g_autoptr(GError) error = NULL;
    g_autoptr(UbTwin) twin = ub_place_twin(&patcher->file, nest, patcher->options->variant, &error);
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
            if (statement && ub_is_marked(patcher->marked, statement->start))
                return true;
        }
    }
    return false;
}

static bool is_selected(Patcher *patcher, const UbFunction *function, const UbLoop *loop) {
    char **names = patcher->options->selection.loops;
    if (!names)
        return !patcher->patch->follows_markers || is_marked(patcher, function, loop);
    bool is_named = false;
    for (; *names; names++)
        if (ub_names_loop(*names, function, loop, ub_loop_line(function, loop)) ||
            ub_names_loop(*names, function, loop, physical_place(patcher, function, loop))) {
            g_hash_table_add(patcher->matched, *names);
            is_named = true;
        }
    return is_named;
}

static bool is_selected_routine(Patcher *patcher, const UbRoutine *routine) {
    char **names = patcher->options->selection.functions;
    bool is_named = !names;
    for (; names && *names; names++)
        if (ub_names_routine(*names, routine)) {
            g_hash_table_add(patcher->matched, *names);
            is_named = true;
        }
    return is_named;
}

static void patch_routine(Patcher *patcher, const UbRoutine *routine) {
    g_autoptr(UbFunction) function =
        ub_function_analyze(ub_source_image(patcher->file.source), routine);
    g_autoptr(UbNestFinder) finder = ub_nest_finder_new(patcher->callees, function);
    if (!patcher->patch->missing_label)
        patcher->patch->missing_label = ub_describe_missing_label(patcher->file.source, function);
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

static UbPatch *patch_source(const UbSource *source, const UbPatchOptions *options,
                             GHashTable *matched, UbExports *exports) {
    UbPatch *patch = g_new0(UbPatch, 1);
    g_autoptr(UbEdits) edits = ub_edits_new(source);
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) marked = ub_find_marked_regions(ub_source_text(source));
    g_autoptr(UbCallees) callees = ub_callees_new(ub_source_image(source));
    ub_add_byte_markers(source, marked);
    patch->loops = g_ptr_array_new_with_free_func(free_record);
    patch->follows_markers = marked->len > 0 && ub_selection_is_empty(&options->selection);
    Patcher patcher = {options, {source, edits, labels, 0, exports}, patch, marked, matched,
                       callees};

    const GArray *routines = ub_image_routines(ub_source_image(source));
    for (guint i = 0; i < routines->len; i++) {
        const UbRoutine *routine = &g_array_index(routines, UbRoutine, i);
        if (!routine->is_fragment && ub_source_has_code(source, routine->body.start) &&
            is_selected_routine(&patcher, routine))
            patch_routine(&patcher, routine);
    }
    ub_place_labels(&patcher.file);
    patch->text = ub_edits_apply(edits);
    return patch;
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
