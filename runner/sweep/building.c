#include "runner/sweep/building.h"

#include "runner/result/json_fields.h"
#include "runner/sweep/binaries.h"
#include "runner/sweep/job.h"
#include "runner/sweep/layout.h"
#include "runner/sweep/store.h"
#include "runner/sweep/tree.h"

#define ENDING "ending"
#define STAMP "stamp"
enum { MOST_NAMED_BUILDS = 4 };

static char *title_of(const void *task) {
    const UbPlannedBuild *build = task;
    return ub_plan_title(build, build->point);
}

static json_t *marks_of(const UbSweepState *state, const void *build) {
    return ub_build_marks(state->hasher, state->plan->suite, build);
}

static UbJob *job_of(const UbSweepState *state, const UbPlannedBuild *build, const char *folder) {
    const UbRecipe *recipe = build->recipe;
    UbJob *job = ub_job_new();
    job->folder = ub_tree_path(folder, state->plan->suite, build);
    for (guint i = 0; i < recipe->steps->len; i++)
        g_ptr_array_add(job->commands, ub_place_words(recipe->steps->pdata[i], job->folder));
    job->environment = ub_place_words(recipe->build_environment, job->folder);
    job->log = g_build_filename(folder, UB_BUILD_LOG, NULL);
    job->ending = g_build_filename(folder, ENDING, NULL);
    job->timeout = recipe->build_timeout;
    return job;
}

static void check_products(const UbRecipe *recipe, const char *tree, json_t *facts) {
    g_autofree char *program = recipe->program ? ub_place_word(recipe->program, tree) : NULL;
    if (program && !g_file_test(program, G_FILE_TEST_IS_REGULAR)) {
        const char *below = ub_path_below(tree, program);
        g_autofree char *problem = g_strconcat("the build made no ", below ? below : program, NULL);
        ub_set_text(facts, "problem", problem);
        return;
    }
    g_autofree char *binaries = ub_hash_binaries(tree);
    ub_set_text(facts, "binaries", binaries);
}

static bool make_build(const UbSweepState *state, const void *task, GError **error) {
    const UbPlannedBuild *build = task;
    g_autofree char *folder = ub_build_path(state->folder, build, "");
    g_autofree char *stamp = ub_build_path(state->folder, build, STAMP);
    /* First, so that half a tree never passes for a build. */
    remove(stamp);
    ub_remove_tree(folder);
    g_autoptr(UbJob) job = job_of(state, build, folder);
    g_autoptr(GError) problem = NULL;
    g_autoptr(UbLayout) layout = ub_lay_out(state->plan->suite, build);
    g_autofree char *hash = ub_hash_layout(state->plan->suite, layout);
    json_auto_t *facts = ub_make_tree(folder, state->plan->suite, build, layout, &problem)
                             ? ub_job_run(job)
                             : json_pack("{so}", "problem", ub_json_text(problem->message));
    if (problem && !ub_append_file(job->log, problem->message, strlen(problem->message), error))
        return false;
    if (!json_object_get(facts, "problem"))
        check_products(build->recipe, job->folder, facts);
    ub_set_text(facts, "layout", hash);
    ub_set_text(facts, "left_out", layout->excess ? NULL : layout->left_out);
    return ub_write_json(job->ending, facts, error);
}

static bool stamp_build(const UbSweepState *state, const void *task, json_t *inputs, char **problem,
                        GError **error) {
    const UbPlannedBuild *build = task;
    g_autofree char *ending = ub_build_path(state->folder, build, ENDING);
    g_autofree char *stamp = ub_build_path(state->folder, build, STAMP);
    json_auto_t *facts = json_load_file(ending, 0, NULL);
    remove(ending);
    ub_set_text(facts, "fingerprint", build->fingerprint);
    json_object_set(facts, "inputs", inputs);
    *problem = g_strdup(json_string_value(json_object_get(facts, "problem")));
    return ub_write_json(stamp, facts, error);
}

const UbTaskKind ub_building = {"building", title_of, marks_of, make_build, stamp_build};

json_t *ub_read_build_stamp(const UbSweepState *state, const UbPlannedBuild *build) {
    g_autofree char *path = ub_build_path(state->folder, build, STAMP);
    json_auto_t *stamp = json_load_file(path, 0, NULL);
    const char *fingerprint = json_string_value(json_object_get(stamp, "fingerprint"));
    return g_strcmp0(fingerprint, build->fingerprint) == 0 ? g_steal_pointer(&stamp) : NULL;
}

bool ub_is_built(const UbSweepState *state, const UbPlannedBuild *build) {
    json_auto_t *stamp = ub_read_build_stamp(state, build);
    json_auto_t *marks = marks_of(state, build);
    if (!stamp || json_object_get(stamp, "problem") ||
        !ub_has_marks(marks, json_object_get(stamp, "inputs")))
        return false;
    g_autoptr(UbLayout) layout = ub_lay_out(state->plan->suite, build);
    g_autofree char *hash = ub_hash_layout(state->plan->suite, layout);
    return g_strcmp0(hash, json_string_value(json_object_get(stamp, "layout"))) == 0;
}

void ub_warn_of_left_out(const UbSweepState *state) {
    for (guint i = 0; i < state->plan->builds->len; i++) {
        json_auto_t *stamp = ub_read_build_stamp(state, state->plan->builds->pdata[i]);
        const char *path = json_string_value(json_object_get(stamp, "left_out"));
        if (!path)
            continue;
        const char *below = ub_path_below(state->plan->suite->folder, path);
        g_ptr_array_add(state->plan->warnings,
                        g_strdup_printf("builds and runs do not see files such as %s, which are "
                                        "unreadable or too large to copy unasked; list those that "
                                        "they need in 'inputs'",
                                        below ? below : path));
        return;
    }
}

static char *describe_twins(const GPtrArray *builds) {
    GString *text = g_string_new(((const UbPlannedBuild *)builds->pdata[0])->benchmark->label);
    guint named = MIN(builds->len, MOST_NAMED_BUILDS);
    for (guint i = 0; i < named; i++)
        g_string_append_printf(text, "%s %s", i == 0 ? ":" : " and",
                               ((const UbPlannedBuild *)builds->pdata[i])->point);
    if (named < builds->len)
        g_string_append_printf(text, " and %u more", builds->len - named);
    g_string_append(text, " give the same binary; check that the build uses these values");
    return g_string_free(text, false);
}

void ub_warn_of_same_binaries(const UbSweepState *state) {
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) group_of = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < state->plan->builds->len; i++) {
        UbPlannedBuild *build = state->plan->builds->pdata[i];
        json_auto_t *stamp = ub_read_build_stamp(state, build);
        const char *binaries = json_string_value(json_object_get(stamp, "binaries"));
        if (!binaries)
            continue;
        g_autofree char *key = g_strconcat(binaries, build->benchmark->label, NULL);
        if (!g_hash_table_contains(group_of, key)) {
            g_ptr_array_add(groups, g_ptr_array_new());
            g_hash_table_insert(group_of, g_strdup(key), groups->pdata[groups->len - 1]);
        }
        g_ptr_array_add(g_hash_table_lookup(group_of, key), build);
    }
    for (guint i = 0; i < groups->len; i++)
        if (((const GPtrArray *)groups->pdata[i])->len > 1)
            g_ptr_array_add(state->plan->warnings, describe_twins(groups->pdata[i]));
}
