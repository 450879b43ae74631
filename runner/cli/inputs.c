#include "runner/cli/inputs.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/report/named_paths.h"
#include "runner/result/output.h"

enum { DECIMAL = 10 };

/* Equal for all names of a file: its inode, or if it is yet to be made, its folder's and its name.
 * NULL if there is no such folder. The caller frees it. */
static char *identify(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0)
        return g_strdup_printf("%lu:%lu", status.st_dev, status.st_ino);
    g_autofree char *end = g_strdup(path);
    for (int links = 0; links < MAXSYMLINKS; links++) {
        g_autofree char *folder = g_path_get_dirname(end), *name = g_path_get_basename(end);
        g_autofree char *text = g_file_read_link(end, NULL);
        if (!text)
            return stat(folder, &status) == 0
                       ? g_strdup_printf("%lu:%lu/%s", status.st_dev, status.st_ino, name)
                       : NULL;
        g_free(end);
        end = g_path_is_absolute(text) ? g_strdup(text) : g_build_filename(folder, text, NULL);
    }
    return NULL;
}

static bool has_identity(const char *path, const char *identity) {
    g_autofree char *own = path ? identify(path) : NULL;
    return own && g_strcmp0(own, identity) == 0;
}

static const char *path_of(const char *output) {
    return g_str_equal(output, "-") ? "/proc/self/fd/1" : output;
}

bool ub_are_same_output(const char *one, const char *other) {
    struct stat status;
    if (stat(path_of(one), &status) == 0 && S_ISCHR(status.st_mode))
        return g_str_equal(one, "-") && g_str_equal(other, "-");
    g_autofree char *identity = identify(path_of(one));
    return has_identity(path_of(other), identity);
}

/* -1 if there is none. An output that is appended to may be open for writing. */
static int find_descriptor(const char *identity, bool is_appended_to) {
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename("/proc/self/fd", name, NULL);
        int descriptor = (int)g_ascii_strtoll(name, NULL, DECIMAL);
        bool is_read =
            descriptor == STDIN_FILENO || (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY;
        if ((is_read || !is_appended_to) && has_identity(path, identity))
            return descriptor;
    }
    return -1;
}

/* NULL if there is none. The caller frees it. */
static char *find_in_word(const char *word, const char *identity, bool may_be_program) {
    g_auto(GStrv) paths = ub_named_paths(word);
    for (char **path = paths; *path; path++) {
        g_autofree char *program = may_be_program ? g_find_program_in_path(*path) : NULL;
        if (has_identity(*path, identity) || has_identity(program, identity))
            return g_strdup(*path);
    }
    return NULL;
}

static char *find_input(const char *output, const char *identity, const UbInputs *inputs) {
    for (const char *const *path = inputs->paths; path && *path; path++)
        if (has_identity(*path, identity))
            return g_strdup(*path);
    /* A program may well be told to print where the result will follow. */
    if (ub_is_appended_to(output))
        return NULL;
    bool may_be_program = access(output, X_OK) == 0;
    char *found = NULL;
    for (const char *const *word = inputs->words; !found && word && *word; word++)
        found = find_in_word(*word, identity, may_be_program);
    return found;
}

bool ub_check_not_input(const char *output, const UbInputs *inputs, GError **error) {
    struct stat status;
    if (g_str_equal(output, "-") || (stat(output, &status) == 0 && !S_ISREG(status.st_mode)))
        return true;
    g_autofree char *identity = identify(output);
    g_autofree char *input = find_input(output, identity, inputs);
    if (input)
        return ub_fail(error, UB_ERROR_INPUT, "the output %s would overwrite the input %s", output,
                       input);
    int descriptor = find_descriptor(identity, ub_is_appended_to(output));
    if (descriptor == STDIN_FILENO)
        return ub_fail(error, UB_ERROR_INPUT, "the output %s would overwrite the standard input",
                       output);
    return descriptor < 0 ||
           ub_fail(error, UB_ERROR_INPUT,
                   "the output %s would overwrite the file that is open as descriptor %d", output,
                   descriptor);
}
