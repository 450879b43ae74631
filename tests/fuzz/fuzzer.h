/* What libFuzzer calls. */
#ifndef UBOUND_TEST_FUZZER_H
#define UBOUND_TEST_FUZZER_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
