#include <libiberty/demangle.h>
#include <stdlib.h>

#include "ubound/image.h"

char *ub_demangle(const char *name) {
    /* Without DMGL_PARAMS and DMGL_VERBOSE there are no parameters, clone suffix or Rust hash. */
    char *demangled = cplus_demangle(name, DMGL_AUTO | DMGL_ANSI);
    char *valid = g_utf8_make_valid(demangled ? demangled : name, -1);
    free(demangled);
    return valid;
}
