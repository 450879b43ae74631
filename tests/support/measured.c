#include "tests/support/measured.h"

#include <unistd.h>

#include "ubound/backports.h"

void ub_test_build_program(UbTestFolder *folder, const char *fixture, const char *flag) {
    g_autofree char *name = g_build_filename("run", fixture, NULL);
    UB_RUN_OK(folder, "gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", ub_test_fixture(name),
              ub_test_fixture("run/kernel.c"), "-lm", "-ldl", "-o", "program", flag);
}

const UbTestRun *ub_test_measure(UbTestFolder *folder, const char *const words[]) {
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    ub_strv_builder_add_many(builder, ub_test_ubound(), "run", "--json", "result.json", NULL);
    ub_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) command = ub_strv_builder_end(builder);
    return ub_test_run(folder, (const char *const *)command);
}

json_t *ub_test_load_result(UbTestFolder *folder) {
    json_t *result = json_loads(ub_test_read(folder, "result.json"), 0, NULL), *share;
    const char *name;
    double sum = 0;
    json_object_foreach(json_object_get(result, "time"), name, share) {
        sum += json_number_value(share);
    }
    ub_assert_near(sum, 1, 1e-6);
    return result;
}

static bool is_in_function(const json_t *entry, const char *function) {
    const char *name = json_string_value(json_object_get(entry, "function"));
    return name && strstr(name, function);
}

const json_t *ub_test_find_loop(const json_t *result, const char *function) {
    const json_t *loops = json_object_get(result, "loops");
    for (size_t i = 0; i < json_array_size(loops); i++)
        if (is_in_function(json_array_get(loops, i), function))
            return json_array_get(loops, i);
    return NULL;
}

const char *ub_test_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

double ub_test_number(const json_t *object, const char *key) {
    if (!json_is_number(json_object_get(object, key)))
        g_error("no number \"%s\" in %s", key, object ? json_dumps(object, 0) : "nothing");
    return json_number_value(json_object_get(object, key));
}

int ub_test_line_with(const char *fixture, const char *text) {
    g_autofree char *source = NULL;
    g_assert_true(g_file_get_contents(ub_test_fixture(fixture), &source, NULL, NULL));
    ub_assert_contains(source, text);
    int line = 1;
    for (const char *at = source, *end = strstr(source, text); at < end; at++)
        line += *at == '\n';
    return line;
}

double ub_test_headroom(UbTestFolder *folder, const char *function) {
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *headroom = json_object_get(ub_test_find_loop(result, function), "headroom");
    if (!json_is_number(headroom))
        g_error("%s was not measured:\n%s", function, ub_test_read(folder, "result.json"));
    return json_number_value(headroom);
}

static bool has_member(const json_t *entry, const char *function) {
    const json_t *members = json_object_get(entry, "members");
    for (size_t i = 0; i < json_array_size(members); i++)
        if (is_in_function(json_array_get(members, i), function))
            return true;
    return false;
}

void ub_assert_measured(UbTestFolder *folder, const char *function) {
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *loops = json_object_get(result, "loops");
    for (size_t i = 0; i < json_array_size(loops); i++) {
        const json_t *entry = json_array_get(loops, i);
        if ((is_in_function(entry, function) || has_member(entry, function)) &&
            json_number_value(json_object_get(entry, "headroom")) > 0)
            return;
    }
    g_error("%s was not measured:\n%s", function, ub_test_read(folder, "result.json"));
}

static void act_as_foreground_job(G_GNUC_UNUSED void *nothing) {
    setpgid(0, 0);
    signal(SIGINT, SIG_DFL);
}

GPid ub_test_start_endless(UbTestFolder *folder, int *output) {
    const char *here = ub_test_path(folder, ".");
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "TMPDIR", here, true);
    const char *const *command =
        UB_WORDS(ub_test_ubound(), "run", UB_AMPLE_BUDGET, "--json", "result.json",
                 ub_test_fixture("run/endless.c"), ub_test_fixture("run/kernel.c"));
    g_autoptr(GError) error = NULL;
    GPid pid;
    g_spawn_async_with_pipes(here, (char **)command, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                             act_as_foreground_job, NULL, &pid, NULL, output, NULL, &error);
    g_assert_no_error(error);
    char line[sizeof "warm\n"] = "";
    ub_assert_succeeds(read(*output, line, sizeof line - 1));
    g_assert_cmpstr(line, ==, "warm\n");
    return pid;
}
