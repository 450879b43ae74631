#include "runner/run/selection_check.h"

#include <stdlib.h>

#include "runner/symbols/frames.h"
#include "ubound/source_search.h"

enum { MOST_SUGGESTIONS = 3, MOST_ROUTINES = 200, LONGEST_COMPARED = 200 };

typedef struct {
    GPtrArray *images; /* the user's own first */
    bool is_closed;    /* no other code can come to run */
} Program;

static bool may_bring_code(const UbImage *image) {
    static const char *const calls[] = {"dlopen",
                                        "dlmopen",
                                        "execve",
                                        "execv",
                                        "execvp",
                                        "execvpe",
                                        "execl",
                                        "execlp",
                                        "execle",
                                        "fexecve",
                                        "execveat",
                                        "syscall",
                                        "posix_spawn",
                                        "posix_spawnp",
                                        "system",
                                        "popen",
                                        "_gfortran_system",
                                        "_gfortran_system_sub",
                                        "_gfortran_execute_command_line_i4",
                                        "_gfortran_execute_command_line_i8"};
    static const char *const runtimes[] = {"libgfortran.", "libstdc++.", "libc++", "libunwind."};
    g_autofree char *name = g_path_get_basename(ub_image_path(image));
    UbCodeKind kind = ub_kind_of_file(name);
    bool is_runtime = kind == UB_CODE_SYSTEM || kind == UB_CODE_THREADS;
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        is_runtime |= g_str_has_prefix(name, runtimes[i]);
    for (size_t i = 0; !is_runtime && i < G_N_ELEMENTS(calls); i++)
        if (ub_image_mentions(image, calls[i]))
            return true;
    return false;
}

/* A static program without symbols does not show what it calls, nor does a loader that is run as
 * one. */
static Program describe_program(const GArray *modules) {
    Program program = {g_ptr_array_new(), !g_getenv("LD_AUDIT")};
    for (guint i = 0; i < modules->len; i++) {
        UbImage *image = g_array_index(modules, UbModule, i).image;
        g_ptr_array_insert(program.images, ub_is_library_image(image) ? -1 : 0, image);
        program.is_closed &=
            !may_bring_code(image) && (modules->len > 1 || ub_image_defines(image, "main"));
    }
    program.is_closed &= modules->len > 0;
    return program;
}

static int edit_distance(const char *one, const char *other) {
    int length = (int)strnlen(other, LONGEST_COMPARED), row[LONGEST_COMPARED + 1] = {0};
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; one[i] && i < LONGEST_COMPARED; i++)
        for (int j = 1, diagonal = row[0]++; j <= length; j++) {
            int by_change = diagonal + (g_ascii_tolower(one[i]) != g_ascii_tolower(other[j - 1]));
            diagonal = row[j];
            row[j] = MIN(by_change, 1 + MIN(row[j], row[j - 1]));
        }
    return row[length];
}

/* By name, with how far each is from what was asked for. */
static GHashTable *new_suggestions(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static int nearest_first(const void *one, const void *other, void *suggestions) {
    int difference = GPOINTER_TO_INT(g_hash_table_lookup(suggestions, one)) -
                     GPOINTER_TO_INT(g_hash_table_lookup(suggestions, other));
    return difference ? difference : strcmp(one, other);
}

static bool refuse(GError **error, const char *option, const char *name, const char *cause,
                   GHashTable *suggestions) {
    GList *names =
        g_list_sort_with_data(g_hash_table_get_keys(suggestions), nearest_first, suggestions);
    g_autoptr(GString) nearest = g_string_new(NULL);
    int count = 0;
    for (const GList *link = names; link && count < MOST_SUGGESTIONS; link = link->next)
        g_string_append_printf(nearest, "%s%s",
                               count++ ? ", " : "; the nearest: ", (char *)link->data);
    g_list_free(names);
    return ub_fail(error, UB_ERROR_INPUT, "%s %s: %s%s", option, name, cause, nearest->str);
}

/* `suggestions` gets the user's own. */
static bool has_function(UbImage *image, const char *name, bool is_inlined,
                         GHashTable *suggestions) {
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    const GArray *routines = is_inlined ? NULL : ub_image_routines(image);
    for (guint i = 0; routines && i < routines->len; i++)
        g_hash_table_add(names, (void *)g_array_index(routines, UbRoutine, i).name);
    if (is_inlined)
        ub_add_source_functions(image, names);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *other; g_hash_table_iter_next(&iterator, &other, NULL);) {
        if (ub_names_routine(name, &(UbRoutine){.name = other}))
            return true;
        if (ub_is_library_image(image) || g_str_has_prefix(other, "sub_"))
            continue;
        g_autofree char *readable = ub_demangle(other);
        const char *last = strrchr(readable, ':');
        int distance =
            MIN(edit_distance(name, readable), edit_distance(name, last ? last + 1 : readable));
        if (2 * (size_t)distance <= strlen(name) || strstr(readable, name))
            g_hash_table_insert(suggestions, g_steal_pointer(&readable), GINT_TO_POINTER(distance));
    }
    return false;
}

static bool check_function(const Program *program, const char *option, const char *name,
                           GError **error) {
    g_autoptr(GHashTable) suggestions = new_suggestions();
    for (guint i = 0; program->is_closed && i < program->images->len; i++)
        if (has_function(program->images->pdata[i], name, false, suggestions) ||
            has_function(program->images->pdata[i], name, true, suggestions))
            return true;
    return !program->is_closed ||
           refuse(error, option, name, "the program and its libraries have no such function",
                  suggestions);
}

typedef struct {
    const char *owner; /* a file or a function */
    int number;
    GHashTable *suggestions;
    bool has_owner;
} LoopSearch;

static void suggest_loop(LoopSearch *search, int number) {
    g_hash_table_insert(search->suggestions, g_strdup_printf("%s:%d", search->owner, number),
                        GINT_TO_POINTER(ABS(number - search->number)));
}

static bool is_at_wanted_line(LoopSearch *search, UbSourcePlace place) {
    if (!place.file || !ub_is_path_tail(search->owner, place.file))
        return false;
    suggest_loop(search, place.line);
    return place.line == search->number;
}

/* A repeated string instruction is a loop too. */
static bool has_loop_at_line(LoopSearch *search, UbImage *image, const UbRoutine *routine) {
    if (!ub_image_has_code(image, routine))
        return true;
    g_autoptr(UbFunction) function = ub_function_analyze(image, routine);
    for (int i = 0; i < function->loop_count; i++)
        if (is_at_wanted_line(search, ub_loop_line(function, &function->loops[i])))
            return true;
    for (int i = 0; i < function->instruction_count; i++)
        if (function->instructions[i].hazard == UB_HAZARD_STRING &&
            is_at_wanted_line(search, ub_image_place(image, function->instructions[i].address)))
            return true;
    return false;
}

static bool may_have_line(LoopSearch *search, UbImage *image, bool in_all_units) {
    g_autoptr(GArray) routines =
        ub_find_routines_of_file(image, search->owner, search->number, in_all_units);
    search->has_owner |= routines->len > 0;
    for (guint i = 0; i < routines->len; i++) {
        UbRoutineNearLine near = g_array_index(routines, UbRoutineNearLine, i);
        if (i >= MOST_ROUTINES)
            return near.distance == 0;
        if (has_loop_at_line(search, image, near.routine))
            return true;
    }
    return false;
}

static bool may_have_number(LoopSearch *search, UbImage *image) {
    const GArray *routines = ub_image_routines(image);
    for (guint i = 0; i < routines->len; i++) {
        const UbRoutine *routine = &g_array_index(routines, UbRoutine, i);
        g_autofree char *readable = ub_demangle(routine->name);
        if (!g_str_equal(search->owner, readable) && !g_str_equal(search->owner, routine->name))
            continue;
        search->has_owner = true;
        g_autoptr(UbFunction) function =
            ub_image_has_code(image, routine) ? ub_function_analyze(image, routine) : NULL;
        if (!function || search->number <= function->loop_count)
            return true;
        for (int number = 1; number <= function->loop_count; number++)
            suggest_loop(search, number);
    }
    return false;
}

static bool may_have_loop(const Program *program, LoopSearch *search) {
    for (guint i = 0; i < program->images->len; i++) {
        UbImage *image = program->images->pdata[i];
        if (!program->is_closed && ub_is_library_image(image))
            break;
        if (may_have_line(search, image, false))
            return true;
        /* A source file that was compiled into the program is in no other that it starts. */
        bool is_sure = program->is_closed || search->has_owner;
        if (is_sure && (may_have_number(search, image) || may_have_line(search, image, true)))
            return true;
        if (search->has_owner && !ub_is_library_image(image) &&
            (i + 1 == program->images->len || ub_is_library_image(program->images->pdata[i + 1])))
            return false;
    }
    return !program->is_closed;
}

static bool check_loop(const Program *program, const char *name, GError **error) {
    enum { DECIMAL = 10 };
    const char *colon = strrchr(name, ':');
    g_autofree char *owner = g_strndup(name, (size_t)(colon - name));
    g_autoptr(GHashTable) suggestions = new_suggestions();
    LoopSearch search = {owner, (int)MIN(strtol(colon + 1, NULL, DECIMAL), G_MAXINT), suggestions,
                         false};
    if (may_have_loop(program, &search))
        return true;
    if (search.has_owner)
        return refuse(error, "--loop", name, "the program has no loop there", suggestions);
    for (guint i = 0; i < program->images->len && !ub_is_library_image(program->images->pdata[i]);
         i++)
        if (!strchr(owner, '.'))
            has_function(program->images->pdata[i], owner, false, suggestions);
    return refuse(
        error, "--loop", name,
        "the program and its libraries have no such function, and no lines of such a file; "
        "lines need -g",
        suggestions);
}

bool ub_check_selection(const UbSessionSetup *setup, const GArray *modules, GError **error) {
    Program program = describe_program(modules);
    bool may_match = true;
    for (char **name = setup->selection.functions; may_match && name && *name; name++)
        may_match = check_function(&program, "--function", *name, error);
    for (char **name = setup->under; may_match && name && *name; name++)
        may_match = check_function(&program, "--under", *name, error);
    for (char **name = setup->selection.loops; may_match && name && *name; name++)
        may_match = check_loop(&program, *name, error);
    g_ptr_array_unref(program.images);
    return may_match;
}
