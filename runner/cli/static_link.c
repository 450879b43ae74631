/* For the statically linked program alone. A library of the host would bring a second C library
 * into it, and PAPI loads the drivers of GPUs as glibc does the modules that look up users. */
#include <nss.h>
#include <stddef.h>

void *ub_refuse_library(const char *name, int flags) __asm__("__wrap_dlopen");
const char *ub_explain_refusal(void) __asm__("__wrap_dlerror");

void *ub_refuse_library(__attribute__((unused)) const char *name,
                        __attribute__((unused)) int flags) {
    return NULL;
}

const char *ub_explain_refusal(void) {
    return "ubound is linked statically";
}

static __attribute__((constructor)) void look_up_users_in_files(void) {
    __nss_configure_lookup("passwd", "files");
}
