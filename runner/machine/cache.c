/* Keeps the figures between runs. The hosts of a cluster share a home folder, so each has a file.
 */
#include <stdlib.h>

#include "runner/machine/machine.h"
#include "runner/machine/processor.h"
#include "runner/result/machine_json.h"

char *ub_machine_cache_path(void) {
    if (!g_getenv("XDG_CACHE_HOME") && !g_getenv("HOME"))
        return NULL;
    g_autofree char *processor = ub_processor_name();
    g_autofree char *name =
        g_strdup_printf("%s-%s-%x.json", g_get_host_name(), processor, ub_processor_signature());
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-.", '_');
    return g_build_filename(g_get_user_cache_dir(), "ubound", name, NULL);
}

bool ub_machine_cached(UbMachine *machine) {
    g_autofree char *path = ub_machine_cache_path();
    json_auto_t *json = path ? json_load_file(path, 0, NULL) : NULL;
    return ub_figures_from_json(json, machine);
}

/* A failure only costs the next run a measurement. */
static void store(const UbMachine *machine) {
    g_autofree char *path = ub_machine_cache_path();
    if (!path)
        return;
    g_autofree char *folder = g_path_get_dirname(path);
    json_auto_t *json = ub_figures_to_json(machine);
    char *text = json_dumps(json, JSON_INDENT(2));
    if (text && g_mkdir_with_parents(folder, 0700) == 0)
        g_file_set_contents(path, text, -1, NULL);
    free(text);
}

bool ub_machine_refresh(UbMachine *machine, GError **error) {
    if (!ub_machine_measure(machine, error))
        return false;
    store(machine);
    return true;
}

bool ub_machine_get(UbMachine *machine, GError **error) {
    return ub_machine_cached(machine) || ub_machine_refresh(machine, error);
}
