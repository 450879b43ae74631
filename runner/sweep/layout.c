#include "runner/sweep/layout.h"

#include "runner/sweep/digest.h"

enum { NAMED_ENTRIES = 5000, NAMED_BYTES = 64 << 20, OTHER_ENTRIES = 300, OTHER_BYTES = 4 << 20 };

typedef struct {
    const UbSuite *suite;
    const char *top;
    GPtrArray *entries;
    GHashTable *entry_of_path;
    gint64 entries_left, bytes_left;
} Layout;

const char *ub_reached_part(const UbSuite *suite, const UbPlannedBuild *build) {
    const char *part = suite->folder + strlen(suite->folder);
    for (int level = 0; level < build->levels_up && part > suite->folder; level++)
        part = memrchr(suite->folder, '/', (size_t)(part - suite->folder));
    return part;
}

static void free_entry(void *entry) {
    g_free(((UbLayoutEntry *)entry)->path);
    g_free(entry);
}

/* A folder stays a link until it is opened. NULL for what does not exist. */
static UbLayoutEntry *add_entry(Layout *layout, const char *path) {
    UbLayoutEntry *entry = g_hash_table_lookup(layout->entry_of_path, path);
    struct stat status;
    if (entry || lstat(path, &status) != 0)
        return entry;
    bool fits =
        S_ISREG(status.st_mode) && layout->entries_left > 0 && status.st_size <= layout->bytes_left;
    layout->entries_left--;
    layout->bytes_left -= fits ? status.st_size : 0;
    entry = g_new(UbLayoutEntry, 1);
    *entry = (UbLayoutEntry){g_strdup(path), status, !fits && !S_ISLNK(status.st_mode)};
    g_ptr_array_add(layout->entries, entry);
    g_hash_table_insert(layout->entry_of_path, entry->path, entry);
    return entry;
}

/* Opens the folders on the way. NULL if the way leads through a link of the user's. */
static UbLayoutEntry *add_with_parents(Layout *layout, const char *path) {
    if (g_str_equal(path, layout->top))
        return add_entry(layout, path);
    g_autofree char *above = g_path_get_dirname(path);
    UbLayoutEntry *parent = add_with_parents(layout, above);
    if (!parent || !S_ISDIR(parent->status.st_mode))
        return NULL;
    parent->is_linked = false;
    return add_entry(layout, path);
}

static void open_folder(Layout *layout, UbLayoutEntry *folder, GQueue *waiting) {
    if (!S_ISDIR(folder->status.st_mode) || (folder->is_linked && layout->entries_left <= 0))
        return;
    g_auto(GStrv) names = ub_list_folder(folder->path);
    if (folder->is_linked && g_strv_length(names) > layout->entries_left)
        return;
    folder->is_linked = false;
    /* The output may go to the suite's own folder. */
    bool is_output = g_strv_contains((const char *const *)names, UB_SWEEP_LOCK);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder->path, *name, NULL);
        if (ub_is_passed_over(path) && !g_hash_table_contains(layout->entry_of_path, path))
            continue;
        UbLayoutEntry *entry =
            is_output && ub_is_output_name(*name) ? NULL : add_entry(layout, path);
        if (entry)
            g_queue_push_tail(waiting, entry);
    }
}

static void add_below(Layout *layout, UbLayoutEntry *start) {
    GQueue waiting = G_QUEUE_INIT;
    for (UbLayoutEntry *entry = start; entry; entry = g_queue_pop_head(&waiting))
        open_folder(layout, entry, &waiting);
}

static void add_named_path(Layout *layout, const char *name) {
    g_autofree char *path = g_canonicalize_filename(name, layout->suite->folder);
    /* A word such as -I. asks for nothing in particular. */
    if (ub_path_below(layout->top, path) && !ub_path_below(path, layout->suite->folder) &&
        !g_hash_table_contains(layout->entry_of_path, path) &&
        g_file_test(path, G_FILE_TEST_EXISTS))
        add_below(layout, add_with_parents(layout, path));
}

/* An absolute path leads to the original, so it needs no copy. */
static void add_named(Layout *layout, char *const words[]) {
    for (; *words; words++) {
        g_autofree char *word = ub_place_word(*words, ".");
        UbPathsInWord parts = ub_paths_in_word(word);
        for (const char **part = parts.items; *part; part++)
            if (!g_path_is_absolute(*part))
                add_named_path(layout, *part);
    }
}

/* The build writes there, so it must be no link. */
static void add_program_folder(Layout *layout, const char *program) {
    g_autofree char *folder = g_path_get_dirname(program);
    add_named(layout, (char *const[]){folder, NULL});
}

GPtrArray *ub_lay_out(const UbSuite *suite, const UbPlannedBuild *build) {
    size_t length = (size_t)(ub_reached_part(suite, build) - suite->folder);
    g_autofree char *top = g_strndup(suite->folder, MAX(length, 1));
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    Layout layout = {suite, top,           g_ptr_array_new_with_free_func(free_entry),
                     known, NAMED_ENTRIES, NAMED_BYTES};
    UbLayoutEntry *home = add_with_parents(&layout, suite->folder);
    if (home)
        home->is_linked = false;
    for (guint i = 0; i < build->recipe->steps->len; i++)
        add_named(&layout, build->recipe->steps->pdata[i]);
    add_named(&layout, build->recipe->build_environment);
    for (guint i = 0; i < build->runs->len; i++) {
        const UbRecipe *recipe = ((const UbPlannedRun *)build->runs->pdata[i])->recipe;
        add_named(&layout, recipe->command);
        add_named(&layout, recipe->environment);
    }
    if (build->recipe->program)
        add_program_folder(&layout, build->recipe->program);
    for (char **input = build->benchmark->inputs; *input; input++)
        add_named_path(&layout, *input);
    layout.entries_left = OTHER_ENTRIES;
    layout.bytes_left = OTHER_BYTES;
    add_below(&layout, home);
    if (build->levels_up > 0)
        add_below(&layout, add_entry(&layout, top));
    return layout.entries;
}

char *ub_hash_layout(const UbSuite *suite, const UbPlannedBuild *build) {
    g_autoptr(GChecksum) digest = ub_digest_new();
    g_autoptr(GPtrArray) entries = build->benchmark->directory ? NULL : ub_lay_out(suite, build);
    g_autofree char *name = g_path_get_basename(suite->path);
    ub_digest_text(digest, suite->folder);
    for (guint i = 0; entries && i < entries->len; i++) {
        const UbLayoutEntry *entry = entries->pdata[i];
        const struct stat *status = &entry->status;
        ub_digest_text(digest, entry->path);
        /* A new size in the suite file needs no new build. */
        if (S_ISREG(status->st_mode) &&
            g_strcmp0(ub_path_below(suite->folder, entry->path), name) != 0)
            g_checksum_update(digest, (const guchar *)&status->st_ctim, sizeof status->st_ctim);
    }
    return g_strdup(g_checksum_get_string(digest));
}
