#include "runner/sweep/plan.h"

#include "runner/sweep/digest.h"
#include "runner/sweep/words.h"

enum { ID_NAME_BYTES = 40, ID_HASH_DIGITS = 12 };

typedef struct {
    const UbEntry *entry;
    GStrv values;
    guint count, column;
    bool shapes_build;
} Axis;

typedef struct {
    UbPlan *plan;
    const UbFiles *files;
    GHashTable *axes_of_section; /* to a GArray of Axis */
    GHashTable *build_of_id;
} Planner;

static void free_build(void *record) {
    UbPlannedBuild *build = record;
    g_free(build->id);
    g_free(build->point);
    g_free(build->fingerprint);
    g_ptr_array_unref(build->runs);
    g_free(build);
}

static void free_run(void *record) {
    UbPlannedRun *run = record;
    g_free(run->id);
    g_ptr_array_unref(run->values);
    g_free(run->point);
    ub_recipe_free(run->recipe);
    g_free(run->fingerprint);
    g_free(run);
}

void ub_plan_free(UbPlan *plan) {
    if (!plan)
        return;
    g_ptr_array_unref(plan->runs);
    g_ptr_array_unref(plan->builds);
    g_clear_pointer(&plan->benchmarks, g_ptr_array_unref);
    g_ptr_array_unref(plan->axes);
    g_ptr_array_unref(plan->warnings);
    g_free(plan);
}

char *ub_plan_title(const UbPlannedBuild *build, const char *point) {
    return g_strconcat(build->benchmark->label, *point ? " " : "", point, NULL);
}

static void clear_axis(void *axis) {
    g_strfreev(((Axis *)axis)->values);
}

static guint column_of(UbPlan *plan, const char *name) {
    guint column = 0;
    if (g_ptr_array_find_with_equal_func(plan->axes, name, g_str_equal, &column))
        return column;
    g_ptr_array_add(plan->axes, g_strdup(name));
    return plan->axes->len - 1;
}

/* The same for all spellings of the same words. The value's quotes must be closed. */
static char *normal_value(const char *value) {
    g_auto(GStrv) words = ub_expand_words(value, NULL, false, NULL);
    return ub_quote_words((const char *const *)words);
}

static bool is_comma_list(const char *value) {
    return strchr(value, ',') &&
           g_regex_match_simple("^([-+]?[0-9.]+([eE][-+]?[0-9]+)?[kKMG]?\\s*(,\\s*|$))+$", value,
                                G_REGEX_RAW, 0);
}

/* Many INI files end a line with "; words". The last value is taken for that if it is unlike the
 * others, and its semicolon or its words say so too. */
static bool may_end_in_comment(const Axis *axis) {
    static const char words[] = "^[A-Za-z][^-=/]*$", number[] = "^[-+]?[0-9.]";
    const char *text = axis->entry->value, *last = axis->values[axis->count - 1];
    bool are_numbers = true;
    for (guint i = 0; i + 1 < axis->count; i++) {
        are_numbers &= g_regex_match_simple(number, axis->values[i], G_REGEX_RAW, 0);
        if (strchr(axis->values[i], ' ') &&
            g_regex_match_simple(words, axis->values[i], G_REGEX_RAW, 0))
            return false;
    }
    bool stands_apart = g_regex_match_simple("^[^;]*\\S;.*\\s;[^;]*$", text, G_REGEX_RAW, 0);
    bool is_phrase = strchr(last, ' ') != NULL;
    return axis->count > 1 && g_regex_match_simple(words, last, G_REGEX_RAW, 0) &&
           are_numbers + stands_apart + is_phrase >= 2;
}

static bool check_values(const Axis *axis, GError **error) {
    const char *key = axis->entry->key;
    if (axis->count == 1 && ub_is_quoted(axis->values[0]) && strchr(axis->values[0], ';'))
        return ub_fail(error, UB_ERROR_INPUT,
                       "the quotes make one value of the axis '%s'; drop them, or for one value "
                       "quote only the semicolon",
                       key);
    if (axis->count > 0 && may_end_in_comment(axis))
        return ub_fail(
            error, UB_ERROR_INPUT,
            "is '%s' a value of the axis '%s'? Put a value in quotes, and start a comment with #",
            axis->values[axis->count - 1], key);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **value = axis->values; *value; value++) {
        if (is_comma_list(*value))
            return ub_fail(error, UB_ERROR_INPUT,
                           "semicolons part the values of the axis '%s', not commas; if '%s' is "
                           "one value, put it in quotes",
                           key, *value);
        if (!g_hash_table_add(seen, normal_value(*value)))
            return ub_fail(error, UB_ERROR_INPUT, "the axis '%s' has the value '%s' twice", key,
                           *value);
    }
    return true;
}

static void warn_if_unused(UbPlan *plan, const UbSection *section, const Axis *axis) {
    if (axis->count > 1 && !ub_suite_uses(plan->suite, section, NULL, axis->entry->key))
        g_ptr_array_add(plan->warnings,
                        g_strdup_printf("%s:%d: nothing in [benchmark %s] uses {%s}, so its values "
                                        "only repeat the runs",
                                        plan->suite->path, section->line, section->name,
                                        axis->entry->key));
}

static bool read_axes(const Planner *planner, const UbSection *section, GError **error) {
    static const char *const build_keys[] = {"prepare", "build", "build-env", "program", NULL};
    const UbSuite *suite = planner->plan->suite;
    g_autoptr(GPtrArray) entries = ub_suite_axes(suite, section);
    GArray *axes = g_array_new(false, false, sizeof(Axis));
    g_array_set_clear_func(axes, clear_axis);
    g_hash_table_insert(planner->axes_of_section, (void *)section, axes);
    for (guint i = 0; i < entries->len; i++) {
        const UbEntry *entry = entries->pdata[i];
        Axis axis = {entry, .values = ub_split_parts(entry->value, false, error)};
        if (!axis.values)
            return ub_suite_blame(suite, entry->line, error);
        axis.count = g_strv_length(axis.values);
        axis.column = column_of(planner->plan, entry->key);
        for (int key = 0; build_keys[key]; key++)
            axis.shapes_build |= ub_suite_uses(suite, section, build_keys[key], entry->key);
        g_array_append_val(axes, axis);
        if (!check_values(&axis, error))
            return ub_suite_blame(suite, entry->line, error);
        warn_if_unused(planner->plan, section, &axis);
    }
    return true;
}

static const GArray *axes_of(const Planner *planner, const UbBenchmark *benchmark) {
    return g_hash_table_lookup(planner->axes_of_section, benchmark->section);
}

static double count_points(const GArray *axes) {
    double count = 1;
    for (guint i = 0; i < axes->len; i++)
        count *= g_array_index(axes, Axis, i).count;
    return count;
}

static bool check_count(const Planner *planner, guint most, GError **error) {
    const GPtrArray *benchmarks = planner->plan->benchmarks;
    double count = 0;
    int line = 0;
    for (guint i = 0; i < benchmarks->len; i++) {
        const UbBenchmark *benchmark = benchmarks->pdata[i];
        line = count <= most ? benchmark->section->line : line;
        count += count_points(axes_of(planner, benchmark));
    }
    return count <= most ||
           ub_suite_fail(planner->plan->suite, line, error,
                         "the suite has %.15g runs, and the limit is %u", count, most);
}

static char *make_id(const char *label, GChecksum *digest) {
    g_autofree char *name = g_strndup(label, ID_NAME_BYTES);
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-", '_');
    ub_digest_text(digest, label);
    return g_strdup_printf("%s-%.*s", name, ID_HASH_DIGITS, g_checksum_get_string(digest));
}

static char *describe_point(const GArray *axes, const GPtrArray *values, bool only_build) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < axes->len; i++) {
        const Axis *axis = &g_array_index(axes, Axis, i);
        const char *value = values->pdata[axis->column], *quote = strchr(value, ' ') ? "'" : "";
        if (axis->shapes_build || !only_build)
            g_string_append_printf(text, "%s%s=%s%s%s", text->len ? " " : "", axis->entry->key,
                                   quote, value, quote);
    }
    return g_string_free(text, false);
}

static int compare_settings(const void *one, const void *other) {
    return strcmp(*(char *const *)one, *(char *const *)other);
}

/* Neither the order of the axes nor the spelling of a value counts. */
static char *make_run_id(const char *label, const GArray *axes, const GPtrArray *values) {
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < axes->len; i++) {
        const Axis *axis = &g_array_index(axes, Axis, i);
        g_autofree char *value = normal_value(values->pdata[axis->column]);
        g_ptr_array_add(settings, g_strconcat(axis->entry->key, "=", value, NULL));
    }
    g_ptr_array_sort(settings, compare_settings);
    g_autoptr(GChecksum) digest = ub_digest_new();
    for (guint i = 0; i < settings->len; i++)
        ub_digest_text(digest, settings->pdata[i]);
    return make_id(label, digest);
}

static int count_levels_up(char *const words[], int most) {
    for (; *words; words++) {
        UbPathsInWord paths = ub_paths_in_word(*words);
        for (const char **path = paths.items; *path; path++) {
            int levels = 0;
            for (const char *rest = *path; ub_path_below("..", rest); levels++)
                rest = ub_path_below("..", rest);
            most = MAX(most, levels);
        }
    }
    return most;
}

static UbPlannedBuild *share_build(const Planner *planner, const UbBenchmark *benchmark,
                                   const UbPlannedRun *run) {
    const UbSuite *suite = planner->plan->suite;
    const UbRecipe *recipe = run->recipe;
    g_autoptr(GChecksum) digest = ub_digest_new();
    int levels_up = count_levels_up(recipe->build_environment, 0);
    for (guint i = 0; i < recipe->steps->len; i++) {
        ub_digest_words(digest, suite, recipe->steps->pdata[i]);
        levels_up = count_levels_up(recipe->steps->pdata[i], levels_up);
    }
    levels_up = count_levels_up(recipe->command, count_levels_up(recipe->environment, levels_up));
    ub_digest_words(digest, suite, recipe->build_environment);
    ub_digest_word(digest, suite, recipe->program);
    g_checksum_update(digest, (const guchar *)&levels_up, sizeof levels_up);
    g_autofree char *id = make_id(benchmark->label, digest);
    UbPlannedBuild *build = g_hash_table_lookup(planner->build_of_id, id);
    if (build)
        return build;
    build = g_new(UbPlannedBuild, 1);
    *build = (UbPlannedBuild){g_steal_pointer(&id),
                              benchmark,
                              recipe,
                              describe_point(axes_of(planner, benchmark), run->values, true),
                              .levels_up = benchmark->directory ? 0 : levels_up,
                              .runs = g_ptr_array_new()};
    g_ptr_array_add(planner->plan->builds, build);
    g_hash_table_insert(planner->build_of_id, build->id, build);
    return build;
}

static GHashTable *built_in_values(const UbSuite *suite, const UbBenchmark *benchmark) {
    GHashTable *values = ub_benchmark_values(suite, benchmark, UB_PRIVATE_FOLDER);
    ub_placeholders_set_word(values, "build", UB_PRIVATE_FOLDER);
    return values;
}

/* The last axis changes fastest. */
static GHashTable *choose_point(const UbSuite *suite, const UbBenchmark *benchmark,
                                const GArray *axes, guint point, UbPlannedRun *run,
                                GError **error) {
    g_autoptr(GHashTable) built_in = built_in_values(suite, benchmark);
    g_autoptr(GHashTable) values = built_in_values(suite, benchmark);
    for (guint i = axes->len; i-- > 0;) {
        const Axis *axis = &g_array_index(axes, Axis, i);
        const char *value = axis->values[point % axis->count];
        point /= axis->count;
        run->values->pdata[axis->column] = g_strdup(value);
        GStrv words = ub_expand_words(value, built_in, false, error);
        if (!words) {
            ub_suite_blame(suite, axis->entry->line, error);
            return NULL;
        }
        g_hash_table_replace(values, g_strdup(axis->entry->key), words);
    }
    return g_steal_pointer(&values);
}

static bool add_run(const Planner *planner, const UbBenchmark *benchmark, guint point,
                    GError **error) {
    UbPlan *plan = planner->plan;
    const GArray *axes = axes_of(planner, benchmark);
    UbPlannedRun *run = g_new0(UbPlannedRun, 1);
    run->values = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(run->values, (int)plan->axes->len);
    g_ptr_array_add(plan->runs, run);
    g_autoptr(GHashTable) values = choose_point(plan->suite, benchmark, axes, point, run, error);
    run->recipe =
        values ? ub_recipe_new(plan->suite, benchmark, planner->files, values, error) : NULL;
    if (!run->recipe)
        return false;
    run->point = describe_point(axes, run->values, false);
    run->build = share_build(planner, benchmark, run);
    g_ptr_array_add(run->build->runs, run);
    run->id = make_run_id(benchmark->label, axes, run->values);
    return true;
}

static bool add_runs(const Planner *planner, GError **error) {
    const GPtrArray *benchmarks = planner->plan->benchmarks;
    for (guint i = 0; i < benchmarks->len; i++) {
        guint points = (guint)count_points(axes_of(planner, benchmarks->pdata[i]));
        for (guint point = 0; point < points; point++)
            if (!add_run(planner, benchmarks->pdata[i], point, error))
                return false;
    }
    const GPtrArray *builds = planner->plan->builds;
    for (guint i = 0; i < builds->len; i++)
        ((UbPlannedBuild *)builds->pdata[i])->builds_in_sweep = builds->len;
    return true;
}

UbPlan *ub_plan_new(const UbSuite *suite, const UbFiles *files, guint most_runs, GError **error) {
    g_autoptr(UbPlan) plan = g_new(UbPlan, 1);
    *plan = (UbPlan){suite, .builds = g_ptr_array_new_with_free_func(free_build),
                     .runs = g_ptr_array_new_with_free_func(free_run),
                     .axes = g_ptr_array_new_with_free_func(g_free),
                     .warnings = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) axes =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) builds = g_hash_table_new(g_str_hash, g_str_equal);
    const Planner planner = {plan, files, axes, builds};
    for (guint i = 0; i < suite->benchmarks->len; i++)
        if (!read_axes(&planner, suite->benchmarks->pdata[i], error))
            return NULL;
    plan->benchmarks = ub_find_benchmarks(suite, files, most_runs, error);
    return plan->benchmarks && check_count(&planner, most_runs, error) && add_runs(&planner, error)
               ? g_steal_pointer(&plan)
               : NULL;
}
