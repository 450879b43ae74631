#include "runner/html/sweep_code.h"

#include "runner/html/code.h"
#include "runner/html/loop.h"
#include "runner/html/markup.h"
#include "runner/html/runs.h"

/* Sizes that are compiled in give each run its own code, which would swamp the page. */
enum { MOST_LISTINGS = 8 };

typedef struct {
    const UbSweepRun *run; /* the first that has it */
    const UbLoopResult *loop;
    char *key;
    guint number, uses;
} Listing;

/* One loop of one benchmark, in all its runs. */
typedef struct {
    Listing listings[MOST_LISTINGS];
    guint count;
    guint runs_left_out;
} Group;

typedef struct {
    GPtrArray *groups;
    GHashTable *groups_by_key, *anchors;
    GRegex *addresses;
    guint listing_count;
} Collection;

static void free_group(void *data) {
    Group *group = data;
    for (guint i = 0; i < group->count; i++)
        g_free(group->listings[i].key);
    g_free(group);
}

static char *join_lines(char **lines) {
    return lines ? g_strjoinv("\n", lines) : g_strdup("");
}

static Group *find_group(Collection *collection, const UbSweepRun *run, const UbLoopResult *loop) {
    g_autofree char *source = join_lines(loop->code.source);
    g_autofree char *key =
        g_strdup_printf("%s\n%s\n%d\n%s", ub_text_or(run->benchmark, "?"),
                        ub_text_or(loop->source_function, ub_loop_label(loop)), loop->line, source);
    Group *group = g_hash_table_lookup(collection->groups_by_key, key);
    if (!group) {
        group = g_new0(Group, 1);
        g_ptr_array_add(collection->groups, group);
        g_hash_table_insert(collection->groups_by_key, g_steal_pointer(&key), group);
    }
    return group;
}

/* Code that has only moved is the same code. */
static char *format_listing_key(const Collection *collection, const UbLoopResult *loop) {
    g_autofree char *original = join_lines(loop->code.original);
    g_autofree char *patched = join_lines(loop->code.patched);
    g_autofree char *both =
        g_strdup_printf("%d %d\n%s\n\n%s", loop->method, loop->partial, original, patched);
    return g_regex_replace_literal(collection->addresses, both, -1, 0, "", 0, NULL);
}

static void collect_loop(Collection *collection, const UbSweepRun *run, const UbLoopResult *loop) {
    Group *group = find_group(collection, run, loop);
    g_autofree char *key = format_listing_key(collection, loop);
    guint index = 0;
    while (index < group->count && g_strcmp0(group->listings[index].key, key) != 0)
        index++;
    if (index == MOST_LISTINGS) {
        group->runs_left_out++;
        return;
    }
    Listing *listing = &group->listings[index];
    if (index == group->count) {
        *listing = (Listing){run, loop, g_steal_pointer(&key), ++collection->listing_count, 0};
        group->count++;
    }
    listing->uses++;
    g_hash_table_insert(collection->anchors, (void *)loop,
                        g_strdup_printf("code-%u", listing->number));
}

static void collect_run(Collection *collection, const UbSweepRun *run) {
    g_autoptr(GPtrArray) loops = ub_shown_loops(run);
    for (guint i = 0; i < loops->len; i++) {
        const UbLoopResult *loop = loops->pdata[i];
        if (loop->code.source || loop->code.original)
            collect_loop(collection, run, loop);
    }
}

/* A browser opens the details around the target of a link, so the id is on what they hide. */
static void append_listing(GString *out, const UbSweep *sweep, const Listing *listing,
                           bool is_open) {
    g_autofree char *setting = ub_format_run_setting(sweep, listing->run);
    g_string_append_printf(out, "<details%s><summary>", is_open ? " open=''" : "");
    ub_append_element(out, "span", "Assembly%s%s", *setting ? " at " : "", setting);
    if (listing->uses > 1)
        ub_append_element(out, "small", " and in %u other run%s", listing->uses - 1,
                          ub_plural(listing->uses - 1));
    g_string_append_printf(out, "</summary>\n<div id='code-%u'>", listing->number);
    ub_append_assembly(out, listing->loop);
    g_string_append(out, "</div></details>\n");
}

static void append_group(GString *out, const UbSweep *sweep, const Group *group) {
    const Listing *first = &group->listings[0];
    g_string_append(out, "<details class='card'><summary>");
    ub_append_element(out, "b", "%s ", ub_text_or(first->run->benchmark, "?"));
    ub_append_loop_title(out, first->loop, NULL);
    g_string_append(out, "</summary>\n");
    ub_append_source(out, first->loop);
    for (guint i = 0; i < group->count; i++)
        append_listing(out, sweep, &group->listings[i], group->count == 1);
    if (group->runs_left_out > 0)
        ub_append_element(out, "p class='note'",
                          "For the different code of %u more run%s, give its JSON file to ubound "
                          "report --html.",
                          group->runs_left_out, ub_plural(group->runs_left_out));
    g_string_append(out, "</details>\n");
}

GHashTable *ub_append_code_section(GString *out, const UbSweep *sweep) {
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GRegex) addresses =
        g_regex_new("^[0-9a-f]+:| 0x[0-9a-f]+$", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    Collection collection = {groups, by_key, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             addresses, 0};
    for (guint i = 0; i < sweep->runs->len; i++)
        collect_run(&collection, sweep->runs->pdata[i]);

    ub_begin_section(out, "code", "Code");
    if (groups->len == 0)
        g_string_append(out, "<p class='note'>No run recorded the code of a loop.</p>\n");
    for (guint i = 0; i < groups->len; i++)
        append_group(out, sweep, groups->pdata[i]);
    g_string_append(out, "</section>\n");
    return collection.anchors;
}
