#include "tests/support/emulator.h"

bool ub_test_needs_aarch64(void) {
    return ub_test_needs_program("aarch64-linux-gnu-gcc") && ub_test_needs_program("qemu-aarch64");
}

const char *ub_test_emulate(UbTestFolder *folder, const char *program) {
    /* The architected algorithm for signatures is many times slower to emulate. */
    static const char script[] =
        "for bytes in 16 256; do qemu-aarch64 -cpu "
        "max,pauth-impdef=on,sve-default-vector-length=$bytes \"$0\" || exit; done";
    return UB_RUN_OK(folder, "sh", "-c", script, program)->out;
}
