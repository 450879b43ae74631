#include "ubound/target.h"

#ifdef __aarch64__
#define HOST ub_aarch64
#else
#define HOST ub_x86_64
#endif

const UbTarget *const ub_targets[] = {&ub_x86_64, &ub_aarch64, NULL};
const UbTarget *const ub_host = &HOST;
const UbTarget *ub_target = &HOST;
