#include "runner/sweep/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/result/json_fields.h"
#include "runner/sweep/load.h"
#include "ubound/backports.h"

/* Bytes of the lock file. */
enum { HELD_BY_SWEEP, HELD_BY_SUPERVISORS };

static bool has_entry(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    return lstat(path, &status) == 0;
}

static bool check_directories(const char *folder, const UbPlan *plan, GError **error) {
    g_autofree char *absolute = ub_absolute_path(folder, NULL);
    for (guint i = 0; i < plan->benchmarks->len; i++) {
        const UbBenchmark *benchmark = plan->benchmarks->pdata[i];
        if (g_strcmp0(benchmark->directory, absolute) == 0)
            return ub_fail(error, UB_ERROR_INPUT,
                           "%s is the directory of '%s'; choose another folder with -o", folder,
                           benchmark->label);
    }
    return true;
}

bool ub_store_check(const char *folder, const UbPlan *plan, GError **error) {
    static const char *const own_names[] = {"results.csv", "index.html", "runs", "builds"};
    if (!*folder ||
        (g_file_test(folder, G_FILE_TEST_EXISTS) && !g_file_test(folder, G_FILE_TEST_IS_DIR)))
        return ub_fail(error, UB_ERROR_INPUT, "the output '%s' is no folder", folder);
    for (size_t i = 0; i < G_N_ELEMENTS(own_names); i++)
        if (has_entry(folder, own_names[i]) && !has_entry(folder, UB_SWEEP_MANIFEST))
            return ub_fail(error, UB_ERROR_INPUT,
                           "%s/%s is not from a sweep, and would be overwritten; choose another "
                           "folder with -o",
                           folder, own_names[i]);
    g_autofree char *path = g_build_filename(folder, UB_SWEEP_MANIFEST, NULL);
    json_auto_t *manifest = json_load_file(path, 0, NULL);
    if (json_number_value(json_object_get(manifest, "format")) > UB_SWEEP_FORMAT)
        return ub_fail(error, UB_ERROR_INPUT, "%s is the output of a newer ubound", folder);
    return check_directories(folder, plan, error);
}

static bool lock_byte(int file, int request, off_t byte) {
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(file, request, &range) == 0;
}

/* The first lock goes with the process. Supervisors inherit the second, so a sweep that follows a
 * killed one waits until they have cleaned up. */
bool ub_store_lock(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, UB_SWEEP_LOCK, NULL);
    int file = g_mkdir_with_parents(folder, ACCESSPERMS) == 0
                   ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE)
                   : -1;
    if (file < 0)
        return ub_fail(error, UB_ERROR_INPUT, "cannot write to %s: %s", folder, g_strerror(errno));
    if (lock_byte(file, F_SETLK, HELD_BY_SWEEP) &&
        lock_byte(file, F_OFD_SETLKW, HELD_BY_SUPERVISORS))
        return true;
    if (errno == EAGAIN || errno == EACCES)
        return ub_fail(error, UB_ERROR_INPUT, "another sweep is running in %s", folder);
    return ub_fail(error, UB_ERROR_FAILED, "cannot lock %s: %s", path, g_strerror(errno));
}

char *ub_run_path(const char *folder, const UbPlannedRun *run, const char *suffix) {
    g_autofree char *name = g_strconcat(run->id, suffix, NULL);
    return g_build_filename(folder, "runs", name, NULL);
}

char *ub_build_path(const char *folder, const UbPlannedBuild *build, const char *name) {
    return g_build_filename(folder, "builds", build->id, name, NULL);
}

json_t *ub_identify_run(const UbPlan *plan, const UbPlannedRun *run) {
    json_t *facts = json_object(), *axes = json_object();
    for (guint i = 0; i < plan->axes->len; i++)
        if (run->values->pdata[i])
            ub_set_text(axes, plan->axes->pdata[i], run->values->pdata[i]);
    ub_set_text(facts, "benchmark", run->build->benchmark->label);
    json_object_set_new(facts, "axes", axes);
    ub_set_text(facts, "fingerprint", run->fingerprint);
    return facts;
}

bool ub_store_write_manifest(const char *folder, const UbPlan *plan, GError **error) {
    json_auto_t *manifest = json_object();
    json_t *runs = json_array();
    g_autofree char *name = g_path_get_basename(plan->suite->path);
    ub_set_integer(manifest, "format", UB_SWEEP_FORMAT);
    ub_set_text(manifest, "suite", name);
    json_object_set_new(manifest, "axes",
                        ub_json_texts((char *const *)plan->axes->pdata, plan->axes->len));
    json_object_set_new(manifest, "warnings",
                        ub_json_texts((char *const *)plan->warnings->pdata, plan->warnings->len));
    for (guint i = 0; i < plan->runs->len; i++) {
        json_t *entry = ub_identify_run(plan, plan->runs->pdata[i]);
        g_autofree char *file = ub_run_path("", plan->runs->pdata[i], ".json");
        ub_set_text(entry, "file", file);
        json_array_append_new(runs, entry);
    }
    json_object_set_new(manifest, "runs", runs);
    g_autofree char *path = g_build_filename(folder, UB_SWEEP_MANIFEST, NULL);
    g_autofree char *runs_folder = g_build_filename(folder, "runs", NULL);
    return ub_write_json(path, manifest, error) &&
           (g_mkdir_with_parents(runs_folder, ACCESSPERMS) == 0 ||
            ub_fail(error, UB_ERROR_FAILED, "cannot make %s: %s", runs_folder, g_strerror(errno)));
}

bool ub_append_file(const char *path, const char *bytes, size_t size, GError **error) {
    FILE *file = fopen(path, "ae");
    /* Without a buffer it is one write, which a kill does not cut. */
    bool is_written =
        file && setvbuf(file, NULL, _IONBF, 0) == 0 && fwrite(bytes, 1, size, file) == size;
    return (file && fclose(file) == 0 && is_written) ||
           ub_fail(error, UB_ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
}
