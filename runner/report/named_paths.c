#include "runner/report/named_paths.h"

#include <limits.h>
#include <string.h>

#include "ubound/backports.h"

static const char separators[] = " \t\n=,:;@'\"`<>|&(){}[]";

/* A name may hold separators itself. The limit keeps the work on a long script linear. */
enum { MOST_PARTS_IN_NAME = 4 };

static void add_paths_from(const char *start, UbStrvBuilder *paths) {
    const char *end = start;
    for (int parts = 0; parts < MOST_PARTS_IN_NAME; parts++, end++) {
        end += strcspn(end, separators);
        if (end - start >= PATH_MAX)
            return;
        g_autofree char *path = g_strndup(start, (size_t)(end - start));
        if (*path)
            ub_strv_builder_add(paths, path);
        if (!*end)
            return;
    }
    if (strnlen(start, PATH_MAX) < PATH_MAX)
        ub_strv_builder_add(paths, start);
}

GStrv ub_named_paths(const char *word) {
    g_autoptr(UbStrvBuilder) paths = ub_strv_builder_new();
    for (const char *start = word; *start; start++) {
        if (start > word && !strchr(separators, start[-1]))
            continue;
        add_paths_from(start, paths);
        if (start[0] == '-' && g_ascii_isalpha(start[1]))
            add_paths_from(start + 2, paths);
    }
    return ub_strv_builder_end(paths);
}
