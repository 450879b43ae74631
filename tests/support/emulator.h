/* AArch64 programs, under qemu-user. */
#ifndef UBOUND_EMULATOR_H
#define UBOUND_EMULATOR_H

#include "tests/support/support.h"

/* Skips the test, and says so, unless a cross compiler and the emulator are there. */
bool ub_test_needs_aarch64(void);

/* What a static program prints with the shortest vectors, and then with the longest. It must
 * succeed. Borrowed from the folder. */
const char *ub_test_emulate(UbTestFolder *folder, const char *program);

#endif
