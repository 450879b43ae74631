#include "ubound/error.h"

GQuark ub_error_quark(void) {
    return g_quark_from_static_string("ubound");
}

bool ub_fail(GError **error, UbErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(UB_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return false;
}
