#include "ubound/selection.h"

#include <string.h>

#include "ubound/source_search.h"

/* gcc adds suffixes such as .constprop.0 and ._omp_fn.1, and gfortran an underscore. */
static bool is_name_with_suffix(const char *name, const char *symbol) {
    if (!g_str_has_prefix(symbol, name))
        return false;
    const char *suffix = symbol + strlen(name);
    suffix += *suffix == '_';
    return *suffix == '.' || *suffix == '\0';
}

bool ub_names_routine(const char *name, const UbRoutine *routine) {
    g_autofree char *readable = ub_demangle(routine->name);
    /* A method or a module's procedure also goes by its last names. */
    for (const char *tail = readable; tail;
         tail = strstr(tail, "::") ? strstr(tail, "::") + 2 : NULL)
        if (is_name_with_suffix(name, tail))
            return true;
    return is_name_with_suffix(name, routine->name);
}

bool ub_names_loop(const char *name, const UbFunction *function, const UbLoop *loop,
                   UbSourcePlace place) {
    const char *colon = strrchr(name, ':');
    guint64 number = 0;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXINT, &number, NULL))
        return false;
    g_autofree char *owner = g_strndup(name, (size_t)(colon - name));
    if ((int)number == place.line && place.file && ub_is_path_tail(owner, place.file))
        return true;
    if ((int)number != loop->number)
        return false;
    g_autofree char *readable = ub_demangle(function->routine->name);
    return g_str_equal(owner, readable) || g_str_equal(owner, function->routine->name);
}
