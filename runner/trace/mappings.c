#include "runner/trace/mappings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

enum { HEXADECIMAL = 16, DECIMAL = 10 };

/* START-END PERMISSIONS OFFSET DEVICE INODE NAME */
static UbMapping parse_line(char *line) {
    UbMapping mapping = {.range.start = strtoull(line, &line, HEXADECIMAL)};
    mapping.range.end = strtoull(line + 1, &line, HEXADECIMAL);
    mapping.is_readable = line[1] == 'r';
    mapping.is_writable = line[2] == 'w';
    mapping.is_executable = line[3] == 'x';
    mapping.is_shared = line[4] == 's';
    mapping.offset = strtoull(line + strlen(" rwxp"), &line, HEXADECIMAL);
    unsigned device_major = (unsigned)strtoul(line, &line, HEXADECIMAL);
    mapping.device = makedev(device_major, (unsigned)strtoul(line + 1, &line, HEXADECIMAL));
    mapping.inode = strtoull(line, &line, DECIMAL);
    mapping.name = g_intern_string(g_strchug(line));
    return mapping;
}

GArray *ub_read_mappings(pid_t tid) {
    GArray *mappings = g_array_new(false, false, sizeof(UbMapping));
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return mappings;
    for (char *rest = text; rest && *rest;) {
        UbMapping mapping = parse_line(strsep(&rest, "\n"));
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

const UbMapping *ub_mapping_from(const GArray *mappings, uint64_t address) {
    guint low = 0, high = mappings->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(mappings, UbMapping, middle).range.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < mappings->len ? &g_array_index(mappings, UbMapping, low) : NULL;
}

const UbMapping *ub_mapping_at(const GArray *mappings, uint64_t address) {
    const UbMapping *mapping = ub_mapping_from(mappings, address);
    return mapping && mapping->range.start <= address ? mapping : NULL;
}

char *ub_name_before_removal(const char *name) {
    static const char mark[] = " (deleted)";
    return g_strndup(name, strlen(name) - (g_str_has_suffix(name, mark) ? strlen(mark) : 0));
}

bool ub_is_same_mapping(const UbMapping *one, const UbMapping *other) {
    return other && one->range.start == other->range.start && one->range.end == other->range.end &&
           one->offset == other->offset && one->name == other->name && one->inode == other->inode;
}
