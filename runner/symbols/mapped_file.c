#include "runner/symbols/mapped_file.h"

#include <limits.h>
#include <unistd.h>

#include "runner/trace/memory.h"

/* Remapping a part of its code cuts a file into a few more. */
enum { MOST_MAPPINGS_FROM_HEADER = 6 };

static char *link_path(pid_t tid, const UbMapping *mapping) {
    return g_strdup_printf("/proc/%d/map_files/%lx-%lx", tid, mapping->range.start,
                           mapping->range.end);
}

/* Anyone who may trace the process may read the link; following it takes privileges. */
char *ub_mapped_file_name(pid_t tid, const UbMapping *mapping) {
    g_autofree char *path = link_path(tid, mapping);
    char text[PATH_MAX];
    ssize_t length = readlink(path, text, sizeof text);
    return length < 0 ? NULL : g_strndup(text, (size_t)length);
}

static bool leads_to(const char *path, const UbMapping *mapping, struct stat *status) {
    return stat(path, status) == 0 && status->st_ino == mapping->inode &&
           status->st_dev == mapping->device;
}

static char *find_descriptor(pid_t tid, const UbMapping *mapping, struct stat *status) {
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", tid);
    g_autoptr(GDir) list = g_dir_open(folder, 0, NULL);
    for (const char *name; list && (name = g_dir_read_name(list));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        if (g_strcmp0(target, mapping->name) == 0 && leads_to(path, mapping, status))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* The mapping's name may lead to another file by now, or be one of another mount namespace. */
char *ub_find_mapped_file(pid_t tid, const UbMapping *mapping, struct stat *status) {
    if (leads_to(mapping->name, mapping, status))
        return g_strdup(mapping->name);
    g_autofree char *link = link_path(tid, mapping);
    if (stat(link, status) == 0)
        return g_steal_pointer(&link);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", tid);
    if (stat(program, status) == 0 && status->st_ino == mapping->inode)
        return g_steal_pointer(&program);
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", tid, mapping->name);
    return stat(inside, status) == 0 ? g_steal_pointer(&inside)
                                     : find_descriptor(tid, mapping, status);
}

static bool shares_with_us(pid_t tid, const char *name) {
    g_autofree char *theirs = g_strdup_printf("/proc/%d/%s", tid, name);
    g_autofree char *ours = g_strdup_printf("/proc/self/%s", name);
    struct stat one, other;
    return stat(theirs, &one) != 0 || stat(ours, &other) != 0 ||
           (one.st_dev == other.st_dev && one.st_ino == other.st_ino);
}

char *ub_foreign_root(pid_t tid) {
    return shares_with_us(tid, "ns/mnt") && shares_with_us(tid, "root")
               ? NULL
               : g_strdup_printf("/proc/%d/root", tid);
}

/* Reading a device's memory can have effects, and data may be filled by the program on demand. */
static bool may_hold_header(const UbMapping *mapping) {
    return mapping->is_readable && *mapping->name != '[' &&
           (mapping->is_executable || !(mapping->is_writable || mapping->is_shared));
}

/* The lowest comes first, since lld may map a file's first page again with its code. */
bool ub_find_loaded_elf(pid_t tid, const GArray *all, const UbMapping *mapping, UbLoadedElf *elf) {
    *elf = (UbLoadedElf){.read = ub_peek, .process = tid};
    const UbMapping *own = ub_mapping_at(all, mapping->range.start);
    if (!own)
        return false;
    for (const UbMapping *at =
             own - MIN(own - (const UbMapping *)all->data, MOST_MAPPINGS_FROM_HEADER);
         at <= own; at++)
        if (may_hold_header(at) && ub_read_loaded_elf(elf, at->range.start) &&
            ub_loaded_elf_has_code(elf, mapping->range))
            return true;
    return false;
}
