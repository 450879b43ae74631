#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "ubound/image.h"

/* Fortran's names are in lower case, so the capitals between module and procedure are a mark. A
 * clone keeps its suffix, as in C. */
static char *demangle_fortran(const char *name) {
    static const struct {
        const char *prefix, *mark;
    } schemes[] = {{"__", "_MOD_"} /* gfortran */, {"_QM", "P"} /* flang */};
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
        if (!g_str_has_prefix(name, schemes[i].prefix))
            continue;
        const char *module = name + strlen(schemes[i].prefix);
        const char *mark = strstr(module, schemes[i].mark);
        int length = mark ? (int)(mark - module) : 0;
        if (length > 0 && (int)strspn(module, G_CSET_a_2_z G_CSET_DIGITS "_.") >= length)
            return g_strdup_printf("%.*s::%s", length, module, mark + strlen(schemes[i].mark));
    }
    return NULL;
}

char *ub_demangle(const char *name) {
    g_autofree char *fortran = demangle_fortran(name);
    /* Without DMGL_PARAMS and DMGL_VERBOSE there are no parameters, clone suffix or Rust hash. */
    char *demangled = cplus_demangle(name, DMGL_AUTO | DMGL_ANSI);
    char *valid = g_utf8_make_valid(fortran ? fortran : demangled ? demangled : name, -1);
    free(demangled);
    return valid;
}

/* A function's static array is `table.1` from gcc, and `main.table` from clang. */
char *ub_variable_of_symbol(const char *symbol) {
    g_autofree char *readable = ub_demangle(symbol);
    g_auto(GStrv) parts = g_strsplit(readable, ".", -1);
    bool is_in_function = parts[0] && parts[1] && !g_ascii_isdigit(*parts[1]) &&
                          !g_str_equal(parts[1], "lto_priv") && !g_str_equal(parts[1], "llvm");
    return g_strdup(is_in_function ? parts[1] : parts[0] && *parts[0] ? parts[0] : readable);
}
