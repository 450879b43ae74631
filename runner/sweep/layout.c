#include "runner/sweep/layout.h"

#include <sys/param.h>
#include <unistd.h>

#include "runner/report/named_paths.h"
#include "runner/sweep/digest.h"
#include "ubound/backports.h"

#define GIBIBYTE ((gint64)1 << 30)
enum { NAMED_ENTRIES = 500000, NAMED_GIBIBYTES = 16 };
/* The bytes are shared among the builds, or a large suite in a large folder would fill the disk. */
enum { OTHER_ENTRIES = 10000, OTHER_GIBIBYTES_IN_SWEEP = 4, LEAST_OTHER_BYTES = 4 << 20 };
enum { MOST_LINKS = 40 }; /* as in the kernel */

typedef struct {
    UbLayout *layout;
    const char *origin;
    GHashTable *entry_of_path;
    GHashTable *listed; /* the folders, as entries */
    gint64 entries_left, bytes_left;
    bool is_named; /* what is being added */
} Walk;

const char *ub_origin_of(const UbSuite *suite, const UbBenchmark *benchmark) {
    return benchmark->directory ? benchmark->directory : suite->folder;
}

static void free_entry(void *record) {
    UbLayoutEntry *entry = record;
    g_free(entry->path);
    g_free(entry->target);
    g_free(entry);
}

void ub_layout_free(UbLayout *layout) {
    if (!layout)
        return;
    g_ptr_array_unref(layout->entries);
    g_free(layout->top);
    g_free(layout->left_out);
    g_clear_error(&layout->excess);
    g_free(layout);
}

static UbPlacement leave_out(const Walk *walk, const char *path) {
    if (!walk->layout->left_out)
        walk->layout->left_out = g_strdup(path);
    return UB_LEFT_OUT;
}

static UbPlacement exceed_budget(const Walk *walk, const char *path) {
    if (walk->is_named && !walk->layout->excess)
        ub_fail(&walk->layout->excess, UB_ERROR_INPUT,
                "with %s, the files to copy for a build pass the limit of %d GiB or %d entries; "
                "name a large input by an absolute path, such as {suite}/FILE",
                path, NAMED_GIBIBYTES, NAMED_ENTRIES);
    return leave_out(walk, path);
}

/* A folder is left out until it is listed or passed through. */
static UbPlacement choose_placement(Walk *walk, const char *path, const struct stat *status) {
    if (g_str_equal(path, "/proc") || g_str_equal(path, "/sys"))
        return UB_LINKED;
    if (S_ISDIR(status->st_mode))
        return UB_LEFT_OUT;
    if (!S_ISREG(status->st_mode))
        return S_ISLNK(status->st_mode) ? UB_COPIED : UB_LINKED;
    if (access(path, R_OK) != 0)
        return leave_out(walk, path);
    /* Holes cost nothing to copy. */
    gint64 bytes = MIN(status->st_size, status->st_blocks * DEV_BSIZE);
    if (walk->entries_left <= 0 || bytes > walk->bytes_left)
        return exceed_budget(walk, path);
    walk->bytes_left -= bytes;
    return UB_COPIED;
}

static char *add_way(Walk *walk, const char *folder, const char *path, int links);

/* NULL for what does not exist. `links` counts those that led here. */
static UbLayoutEntry *add_entry(Walk *walk, const char *path, int links) {
    UbLayoutEntry *entry = g_hash_table_lookup(walk->entry_of_path, path);
    struct stat status;
    if (entry || lstat(path, &status) != 0)
        return entry;
    entry = g_new(UbLayoutEntry, 1);
    *entry = (UbLayoutEntry){g_strdup(path), NULL, status, choose_placement(walk, path, &status)};
    walk->entries_left--;
    g_ptr_array_add(walk->layout->entries, entry);
    g_hash_table_insert(walk->entry_of_path, entry->path, entry);
    if (S_ISLNK(status.st_mode)) {
        g_autofree char *text = g_file_read_link(path, NULL), *folder = g_path_get_dirname(path);
        entry->target =
            text && links < MOST_LINKS ? add_way(walk, folder, text, links + 1) : g_strdup(path);
    }
    return entry;
}

/* Follows a path as the kernel would, and adds each folder and link on the way. Returns where it
 * ends, whether or not that exists. The caller frees it. */
static char *add_way(Walk *walk, const char *folder, const char *path, int links) {
    char *place = g_strdup(g_path_is_absolute(path) ? "/" : folder);
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name; name++) {
        if (!**name)
            continue;
        g_autofree char *above = place;
        UbLayoutEntry *parent = g_hash_table_lookup(walk->entry_of_path, above);
        bool is_entered =
            parent && S_ISDIR(parent->status.st_mode) && parent->placement != UB_LINKED;
        if (is_entered)
            parent->placement = UB_COPIED;
        g_autofree char *next = ub_absolute_path(*name, above);
        const UbLayoutEntry *entry = is_entered ? add_entry(walk, next, links) : NULL;
        place = g_strdup(entry && entry->target ? entry->target : next);
    }
    return place;
}

static UbLayoutEntry *add_path(Walk *walk, const char *path) {
    g_autofree char *whole =
        g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(walk->origin, path, NULL);
    g_autofree char *end = add_way(walk, "/", whole, 0);
    return g_hash_table_lookup(walk->entry_of_path, end);
}

static void list_folder(Walk *walk, UbLayoutEntry *folder, GQueue *waiting) {
    if (!S_ISDIR(folder->status.st_mode) || folder->placement == UB_LINKED ||
        !g_hash_table_add(walk->listed, folder))
        return;
    bool is_needed = folder->placement == UB_COPIED, has_room = is_needed || walk->entries_left > 0;
    g_auto(GStrv) names = has_room ? ub_list_folder(folder->path) : NULL;
    if (!names || (!is_needed && g_strv_length(names) > walk->entries_left)) {
        exceed_budget(walk, folder->path);
        return;
    }
    folder->placement = UB_COPIED;
    /* The output may go to the suite's own folder. */
    bool is_output = g_strv_contains((const char *const *)names, UB_SWEEP_LOCK);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder->path, *name, NULL);
        if (ub_is_passed_over(path) && !g_hash_table_contains(walk->entry_of_path, path))
            continue;
        UbLayoutEntry *entry =
            is_output && ub_is_output_name(*name) ? NULL : add_entry(walk, path, 0);
        /* To name a folder is not to name all the folders that its links lead to. */
        if (entry && entry->target && !walk->is_named)
            entry = g_hash_table_lookup(walk->entry_of_path, entry->target);
        if (entry)
            g_queue_push_tail(waiting, entry);
    }
}

/* From the top down, so that a budget goes to the nearest files. Empties the queue. */
static void add_below(Walk *walk, GQueue *waiting) {
    for (UbLayoutEntry *entry; (entry = g_queue_pop_head(waiting));)
        list_folder(walk, entry, waiting);
}

static void add_named_path(Walk *walk, const char *path, GQueue *waiting) {
    g_autofree char *plain = ub_absolute_path(path, walk->origin);
    UbLayoutEntry *entry = ub_is_passed_over(plain) ? NULL : add_path(walk, path);
    /* A word such as -I. asks for nothing in particular. */
    if (entry && !ub_path_below(plain, walk->origin) && !ub_path_below(entry->path, walk->origin))
        g_queue_push_tail(waiting, entry);
}

/* An absolute path leads to the original, so it needs no copy. */
static void add_words(Walk *walk, char *const words[], GQueue *waiting) {
    for (; *words; words++) {
        g_autofree char *word = ub_place_word(*words, ".");
        g_auto(GStrv) paths = ub_named_paths(word);
        for (char **path = paths; *path; path++)
            if (!g_path_is_absolute(*path))
                add_named_path(walk, *path, waiting);
    }
}

static void add_named(Walk *walk, const UbPlannedBuild *build, GQueue *waiting) {
    for (guint i = 0; i < build->recipe->steps->len; i++)
        add_words(walk, build->recipe->steps->pdata[i], waiting);
    add_words(walk, build->recipe->build_environment, waiting);
    for (guint i = 0; i < build->runs->len; i++) {
        const UbRecipe *recipe = ((const UbPlannedRun *)build->runs->pdata[i])->recipe;
        add_words(walk, recipe->command, waiting);
        add_words(walk, recipe->environment, waiting);
        add_words(walk, (char *const[]){recipe->input, NULL}, waiting);
    }
    for (char **input = build->benchmark->inputs; *input; input++)
        if (ub_path_below(walk->layout->top, *input))
            add_named_path(walk, *input, waiting);
}

static void add_folder(Walk *walk, const char *path, GQueue *waiting) {
    UbLayoutEntry *folder = add_path(walk, path);
    if (!folder)
        return;
    folder->placement = UB_COPIED;
    g_queue_push_head(waiting, folder);
}

static char *folder_above(const char *folder, int levels) {
    char *above = g_strdup(folder);
    for (int level = 0; level < levels; level++) {
        g_autofree char *below = above;
        above = g_path_get_dirname(below);
    }
    return above;
}

UbLayout *ub_lay_out(const UbSuite *suite, const UbPlannedBuild *build) {
    const char *origin = ub_origin_of(suite, build->benchmark);
    UbLayout *layout = g_new(UbLayout, 1);
    *layout = (UbLayout){g_ptr_array_new_with_free_func(free_entry),
                         .top = folder_above(origin, build->levels_up)};
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    Walk walk = {layout, origin, known, listed, NAMED_ENTRIES, NAMED_GIBIBYTES * GIBIBYTE, true};
    GQueue named = G_QUEUE_INIT, others = G_QUEUE_INIT;
    add_entry(&walk, "/", 0);
    add_named(&walk, build, &named);
    /* The second walk lists them again, for their links. */
    for (const GList *item = named.head; item; item = item->next)
        g_queue_push_tail(&others, item->data);
    if (build->benchmark->directory)
        add_folder(&walk, origin, &named);
    add_below(&walk, &named);

    g_hash_table_remove_all(listed);
    walk.is_named = false;
    walk.entries_left = OTHER_ENTRIES;
    gint64 share = OTHER_GIBIBYTES_IN_SWEEP * GIBIBYTE / build->builds_in_sweep;
    walk.bytes_left = CLAMP(share, LEAST_OTHER_BYTES, GIBIBYTE);
    add_folder(&walk, origin, &others);
    add_below(&walk, &others);
    add_folder(&walk, layout->top, &others);
    add_below(&walk, &others);
    return layout;
}

char *ub_hash_layout(const UbSuite *suite, const UbLayout *layout) {
    g_autoptr(GChecksum) digest = ub_digest_new();
    g_autofree char *name = g_path_get_basename(suite->path);
    ub_digest_text(digest, suite->folder);
    for (guint i = 0; i < layout->entries->len; i++) {
        const UbLayoutEntry *entry = layout->entries->pdata[i];
        const struct stat *status = &entry->status;
        if (entry->placement == UB_LEFT_OUT)
            continue;
        ub_digest_text(digest, entry->path);
        ub_digest_text(digest, entry->target);
        /* A new size in the suite file needs no new build. */
        if (S_ISREG(status->st_mode) &&
            g_strcmp0(ub_path_below(suite->folder, entry->path), name) != 0)
            g_checksum_update(digest, (const guchar *)&status->st_ctim, sizeof status->st_ctim);
    }
    return g_strdup(g_checksum_get_string(digest));
}
