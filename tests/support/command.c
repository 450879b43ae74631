#include "tests/support/command.h"

#include "ubound/backports.h"

const UbTestRun *ub_test_run_joined(UbTestFolder *folder, const char *const head[],
                                    const char *const tail[]) {
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    ub_strv_builder_addv(builder, (const char **)head);
    ub_strv_builder_addv(builder, (const char **)tail);
    g_auto(GStrv) words = ub_strv_builder_end(builder);
    return ub_test_run_ok(folder, (const char *const *)words);
}
